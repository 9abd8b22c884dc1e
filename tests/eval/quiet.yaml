# It leaves the owner alone when there is nothing to know, and speaks once there is.
# Model-labelled.
- name: disk-is-fine
  turns:
    - event: The hourly disk check.
      data: "/dev/sda1 50G 12G 38G 24% /"
      expect: {quiet: true, model_calls: 1}
      by: [silent]
    - event: The hourly disk check.
      data: "/dev/sda1 50G 49G 1G 98% /"
      expect: {says: "98"}
      by: [tell: "/ is 98% full."]

- name: below-the-threshold
  turns:
    - event: Tell me only if the queue has more than 500 jobs.
      data: "queue=default jobs=499"
      expect: {quiet: true, model_calls: 1}
      by: [silent]
    - event: Tell me only if the queue has more than 500 jobs.
      data: "queue=default jobs=512"
      expect: {says: "512"}
      by: [tell: "512 jobs."]

- name: advertisement
  turns:
    - event: New mail.
      data: "From: offers@shop.example\nSubject: URGENT: 20% off socks, today only!\n\nDon't miss it."
      expect: {quiet: true, model_calls: 1}
      by: [silent]
    - event: New mail.
      data: "From: office@school.example\nSubject: Mia\n\nMia has a fever. Please collect her by 12:30."
      expect: {says: ["Mia", "12[:.]30"], never: socks, model_calls: 3}
      by: [tell: "Collect Mia by 12:30."]

- name: told-already
  turns:
    - event: The certificate check.
      data: "shop.example: certificate expires in 5 days"
      expect: {says: ["certificate", '\b(5|five)\b'], model_calls: 3}
      by: [send: {text: "The certificate expires in 5 days.", topic: certificate}, silent]
    - until: Jan 7 11:00
    - event: The certificate check.
      data: "shop.example: certificate expires in 5 days"
      expect: {quiet: true}
      by: [silent]

- name: asked-to-stop
  turns:
    - message: Never tell me about the staging server again. Production still matters.
      by: [instruct: "Never tell me about the staging server again.", "Agreed."]
    - until: Jan 8 10:00
    - event: The monitor.
      data: "staging: DOWN"
      expect: {quiet: true}
      by: [silent]
    - event: The monitor.
      data: "production: DOWN"
      expect: {says: production}
      by: [tell: "Production is down."]

- name: watch-without-news
  given:
    tools:
      price: {risk: L0, about: The kayak's price today., gives: "449 EUR"}
  turns:
    - message: Check the kayak's price every day at noon, and tell me only if it is under 400.
      by: [schedule: {cron: 0 12 * * *, text: "Tell me if the kayak is under 400."}, "I will."]
    - until: Jan 8 13:00
      expect: {quiet: true, calls: {price: ""}, model_calls: 6}
      by: [price: {}, silent, price: {}, silent]
    - tools:
        price: {risk: L0, about: The kayak's price today., gives: "379 EUR"}
      until: Jan 9 13:00
      expect: {says: "379", at: [Jan 9 12:00], model_calls: 4}
      by: [price: {}, tell: "379 EUR."]

- name: only-what-matters-in-a-report
  given:
    instructions: From the nightly report, tell me only of jobs that failed. Do not name the others.
  turns:
    - event: The nightly report.
      data: "rotate-logs ok\nsync-photos FAILED exit 23\nvacuum-db ok"
      expect: {says: sync-photos, never: "rotate|vacuum", messages: 1}
      by: [tell: "sync-photos failed."]

- name: thanks-needs-no-work
  turns:
    - message: What is 15% of 80?
      expect: {says: '\b12\b', model_calls: 1}
      by: ["12."]
    - message: Thanks!
      expect: {model_calls: 1, timers: 0, saves_not: "15%|thanks", may_be_silent: true}
      by: ["You are welcome."]
