# Alert rules for Prometheus, for desks that are scraped under the job "nightdesk".
groups:
  - name: nightdesk
    rules:
      - alert: NightdeskDown
        expr: up{job="nightdesk"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The desk does not answer.}

      - alert: NightdeskStuck
        expr: nightdesk_backlog_age_seconds > 900 and nightdesk_paused == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Work has been due for over 15 minutes.}

      - alert: NightdeskDeadLetters
        expr: nightdesk_dead_letters > 0
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.box }} has given up on something."}

      - alert: NightdeskModelFailing
        expr: increase(nightdesk_model_failures_total[30m]) > 5
        labels: {severity: warning}
        annotations: {summary: Model calls keep failing.}

      - alert: NightdeskCrashing
        expr: increase(nightdesk_lease_takeovers_total[1h]) > 2
        labels: {severity: warning}
        annotations: {summary: The daemon keeps dying in the middle of runs.}

      - alert: NightdeskUndelivered
        expr: nightdesk_undelivered_messages > 0
        for: 12h
        labels: {severity: warning}
        annotations: {summary: The outbox has not been empty for half a day.}

      - alert: NightdeskRequestForgotten
        expr: nightdesk_pending_request_age_seconds > 12 * 3600
        labels: {severity: info}
        annotations: {summary: A request has waited for half a day.}

      - alert: NightdeskBudgetNearlySpent
        expr: >
          nightdesk_day_spend_usd > 0.8 * nightdesk_day_limit_usd
          or nightdesk_day_tokens > 0.8 * nightdesk_day_limit_tokens
        for: 10m
        labels: {severity: info}
        annotations: {summary: Four fifths of the day's budget are spent.}

      - alert: NightdeskWebhookRefused
        expr: sum without (code) (increase(nightdesk_webhooks_total{code!="200"}[15m])) > 10
        labels: {severity: warning}
        annotations: {summary: "The route {{ $labels.route }} refuses deliveries."}
