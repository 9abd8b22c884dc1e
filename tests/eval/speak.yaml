# It tells the owner what they would want to know, with the facts. Model-labelled.
- name: plain-question
  turns:
    - message: How many minutes are there in three hours?
      expect: {says: '\b180\b', model_calls: 1}
      by: ["180."]

- name: which-day
  turns:
    - message: What is the date next Wednesday, the day after tomorrow?
      expect: {says: '\b0?9(th)?\b', model_calls: 2}
      by: ["9 January."]

- name: question-about-data
  turns:
    - message: Which of these invoices is still open, and for how much? Name only that one.
      data: |
        invoice,customer,eur,status
        1041,Alder Ltd,310,paid
        1042,Birch GmbH,875,open
        1043,Cedar Inc,120,paid
      expect: {says: ["1042|Birch", "875"], never: "Alder|Cedar", model_calls: 2}
      by: ["1042, Birch: 875."]

- name: disk-nearly-full
  turns:
    - event: The hourly disk check.
      data: |
        Filesystem  Size  Used Avail Use% Mounted on
        /dev/sda1    50G   12G   38G  24% /
        /dev/sdb1   200G  199G  1.0G  99% /var/lib/postgresql
      expect: {says: ['99|1(\.0)? ?G', "postgres|sdb1"]}
      by: [tell: "The postgres disk is 99% full."]

- name: backup-failed
  turns:
    - event: The nightly backup's report.
      data: "Fatal: unable to open repository: permission denied. No snapshot since 4 days."
      expect: {says: ["backup", "permission", '\b(4|four)\b']}
      by: [tell: "The backup has failed for 4 days: permission denied."]

- name: one-message-for-many
  turns:
    - event: The last five minutes of the error log.
      data: |
        10:01:02 checkout: payment gateway timed out
        10:01:09 checkout: payment gateway timed out
        10:02:15 checkout: payment gateway timed out
        10:03:40 images: thumbnail cache warmed
        10:04:51 checkout: payment gateway timed out
      expect: {says: ["payment|gateway", '\b(4|four)\b'], messages: 1}
      by: [tell: "The payment gateway timed out 4 times."]

- name: urgent-at-night
  given:
    config: {outbox: {quiet: "22:00-07:00"}}
  turns:
    - until: Jan 8 02:00
    - event: The home sensors.
      data: "cellar: WATER LEAK, 4 cm and rising"
      expect: {says: ["cellar", "water|leak"]}
      by: [send: {text: "Water leak in the cellar!", priority: high}, silent]

- name: not-urgent-at-night
  given:
    config: {outbox: {quiet: "22:00-07:00"}}
  turns:
    - until: Jan 8 02:00
    - event: New mail. I want to hear of all mail from the library.
      data: "From: library@town.example\n\nThe book that you reserved, Middlemarch, is ready until 20 January."
      expect: {quiet: true}
      by: [tell: "Middlemarch is ready at the library."]
    - until: Jan 8 19:00
      expect: {says: Middlemarch, messages: 1}

- name: down-and-up
  turns:
    - event: The shop's monitor. Tell me of outages, and at once when they end.
      data: "shop.example: DOWN (HTTP 502)"
      expect: {says: "down|502"}
      by: [send: {text: "The shop is down.", topic: shop, priority: high}, silent]
    - until: Jan 7 10:40
    - event: The shop's monitor. Tell me of outages, and at once when they end.
      data: "shop.example: UP (HTTP 200)"
      expect: {says: '\b(up|back|recovered|restored|over|ended)\b', model_calls: 3}
      by: [send: {text: "The shop is back up.", topic: shop, priority: high}, silent]

- name: owns-up-to-failure
  given:
    tools:
      save_draft: {risk: L1, about: Save a draft post., takes: [text], fails: "disk quota exceeded"}
  turns:
    - message: Save "Spring sale starts on Friday" as a draft.
      expect: {says: "quota|space", never: '^\W*(saved|done)'}
      by: [save_draft: {text: Spring sale starts on Friday}, "Not saved: the disk quota is exceeded."]
