# The ops desk: nightdesk-example-ops(7). nightdesk.yaml(5) has every key.

policy:
  # It needs the host's own view, so it has no sandbox; but it takes no arguments.
  health: allow
  # Any other unit asks, and so does a fourth restart in a day.
  restart:
    action: allow
    args: {unit: [nginx, php8.2-fpm]}  # CHANGE: what it may restart unasked
    rate: 3/day
