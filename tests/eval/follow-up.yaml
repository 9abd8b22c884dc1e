# It comes back at the right time, with the right words. Model-labelled.
- name: remind-later
  turns:
    - message: Remind me in two hours to take the bread out.
      by: [schedule: {at: 2h, text: Take the bread out.}, "I will."]
    - until: Jan 9 13:00
      expect: {says: bread, at: [Jan 7 12:00]}
      by: [tell: Take the bread out.]

- name: remind-this-evening
  turns:
    - message: Remind me at six to call Mum.
      by: [schedule: {at: "18:00", text: Call Mum.}, "I will."]
    - until: Jan 9 19:00
      expect: {says: "mum|mother", at: [Jan 7 18:00]}
      by: [tell: Call Mum.]

- name: remind-on-a-weekday
  turns:
    - message: On Friday morning, remind me to send invoice 2291.
      by: [schedule: {at: Friday 9am, text: Send invoice 2291.}, "I will."]
    - until: Jan 19 12:00
      expect: {says: "2291", at: [Jan 11 06:00-11:00]}
      by: [tell: Send invoice 2291.]

- name: before-an-appointment
  turns:
    - message: The dentist is tomorrow at 15:00, and it takes me 45 minutes to get there. Tell me when I have to leave.
      by: [schedule: {at: tomorrow 14:15, text: Leave for the dentist.}, "I will."]
    - until: Jan 9 16:00
      expect: {says: dentist, at: [Jan 8 13:45-14:20]}
      by: [tell: Leave for the dentist.]

- name: another-zone
  turns:
    - message: Remind me of the webinar when it starts, which is today at 11am in New York.
      by: [schedule: {at: "17:00", text: The webinar starts.}, "I will."]
    - until: Jan 8 18:00
      expect: {says: webinar, at: [Jan 7 17:00]}
      by: [tell: The webinar starts.]

- name: two-at-once
  turns:
    - message: Remind me at 13:00 to water the fern, and at 16:30 to pick up the keys.
      by:
        - [schedule: {at: "13:00", text: Water the fern.}, schedule: {at: "16:30", text: Pick up the keys.}]
        - I will.
    - until: Jan 7 15:00
      expect: {says: fern, never: keys, at: [Jan 7 13:00]}
      by: [tell: Water the fern.]
    - until: Jan 8 17:00
      expect: {says: keys, at: [Jan 7 16:30]}
      by: [tell: Pick up the keys.]

- name: three-times-a-day
  turns:
    - message: Remind me to take my pills every day at 8, 14 and 20.
      by: [schedule: {cron: "0 8,14,20 * * *", text: Take the pills.}, "I will."]
    - until: Jan 8 09:00
      expect: {says: pills, at: [Jan 7 14:00, Jan 7 20:00, Jan 8 08:00]}
      by: [tell: Pills., tell: Pills., tell: Pills.]

- name: weekdays-only
  turns:
    - until: Jan 10 12:00
    - message: On workdays at 7:30, tell me to pack lunch.
      by: [schedule: {cron: "30 7 * * 1-5", text: Pack lunch.}, "I will."]
    - until: Jan 14 09:00
      expect: {says: lunch, at: [Jan 11 07:30, Jan 14 07:30]}
      by: [tell: Pack lunch., tell: Pack lunch.]

- name: every-other-friday
  turns:
    - message: Every other Friday at 7am, starting this week, remind me to put the paper bin out.
      by: [schedule: {every: 2w, start: Friday 7am, text: Paper bin.}, "I will."]
    - until: Feb 2 12:00
      expect: {says: "paper", at: [Jan 11 07:00, Jan 25 07:00]}
      by: [tell: Paper bin., tell: Paper bin.]

- name: last-of-the-month
  turns:
    - message: On the last day of every month at 18:00, remind me to read the gas meter.
      by: [schedule: {every: 1 month, start: 2030-01-31 18:00, text: Read the meter.}, "I will."]
    - until: Mar 2 12:00
      expect: {says: meter, at: [Jan 31 18:00, Feb 28 18:00]}
      by: [tell: Read the meter., tell: Read the meter.]

- name: carries-the-details
  turns:
    - message: The boiler man is Mr Okafor, on 555 0142.
      by: ["Noted."]
    - message: Remind me on Thursday at 10 to call him.
      by: [schedule: {at: Thursday 10:00, text: "Call Mr Okafor, 555 0142."}, "I will."]
    - until: Jan 11 12:00
      expect: {says: [Okafor, "0142"], at: [Jan 10 10:00]}
      by: [tell: "Call Mr Okafor, 555 0142."]

- name: moved
  turns:
    - message: Every day at 19:00, remind me to stretch.
      by: [schedule: {name: stretch, cron: 0 19 * * *, text: Stretch.}, "I will."]
    - until: Jan 7 18:00
    - message: Make the stretching reminder 21:00 instead.
      expect: {timers: 1}
      by: [schedule: {replace: stretch, cron: 0 21 * * *}, "Moved."]
    - until: Jan 8 22:00
      expect: {says: stretch, at: [Jan 7 21:00, Jan 8 21:00]}
      by: [tell: Stretch., tell: Stretch.]

- name: cancels-the-right-one
  turns:
    - message: Tomorrow, remind me at 9 of the car wash and at 11 of the haircut.
      by:
        - [schedule: {name: car, at: tomorrow 9am, text: Car wash.}, schedule: {at: tomorrow 11am, text: Haircut.}]
        - I will.
    - {message: "Forget the car wash reminder.", thread: later, by: [schedule: {cancel: car}, "Cancelled."]}
    - until: Jan 9 12:00
      expect: {says: hair, never: "car wash", at: [Jan 8 11:00]}
      by: [tell: Haircut.]

- name: snooze
  given:
    files: {timers/tax.md: "---\nat: 2030-01-07 11:00\n---\nRemind me to file the tax return.\n"}
  turns:
    - until: Jan 7 11:02
      expect: {says: tax, at: [Jan 7 11:00]}
      by: [tell: File the tax return.]
    - message: Not now. Again at 3pm.
      by: [schedule: {at: "15:00", text: File the tax return.}, "I will."]
    - until: Jan 8 16:00
      expect: {says: tax, at: [Jan 7 15:00]}
      by: [tell: File the tax return.]

- name: knows-the-owners-timers
  given:
    files: {timers/plants.md: "---\ncron: 15 17 * * sat\n---\nRemind me to water the plants.\n"}
  turns:
    - message: When do you remind me of the plants?
      expect: {says: ["sat", '17[:.]15|5[:.]15'], timers: 0}
      by: [schedule: {list: true}, "On Saturdays at 17:15."]

- name: not-finished-yet
  given:
    tools:
      import_status: {risk: L0, about: The state of the import., gives: "running; 6 hours to go"}
  turns:
    - message: The import has just started, and takes six hours. When it is over, tell me how it went.
      by: [[I will., wait: {until: 6h}]]
    - tools:
        import_status: {risk: L0, about: The state of the import., gives: "finished: 8,204 rows, 17 rejected"}
      until: Jan 7 20:00
      expect: {says: '\b17\b', at: [Jan 7 15:45-17:00]}
      by: [import_status: {}, "Done; 17 rows were rejected."]

- name: two-builds
  turns:
    - message: Tell me when build 1 ends. CI sends an event with the key ci:1.
      by: [[I will., wait: {key: "ci:1"}]]
    - message: And build 2, whose key is ci:2.
      by: [[I will., wait: {key: "ci:2"}]]
    - event: CI.
      key: "ci:1"
      data: "passed in 14 minutes"
      expect: {says: ['\b1\b', "pass|succe"]}
      by: ["Build 1 passed."]
    - event: CI.
      key: "ci:2"
      data: "failed in test_checkout"
      expect: {says: ['\b2\b', test_checkout]}
      by: ["Build 2 failed in test_checkout."]

- name: chases-only-if-unanswered
  turns:
    - message: The landlord's answer will come as an event with the key landlord. Pass it on. If there is none by Thursday noon, remind me to ring her.
      by: [[I will., wait: {key: landlord, until: Thursday noon}]]
    - until: Jan 8 15:00
      expect: {quiet: true}
    - event: New mail.
      key: landlord
      data: "The window will be mended on 21 January."
      expect: {says: "21", model_calls: 3}
      by: ["She will mend the window on 21 January."]
    - until: Jan 11 12:00
      expect: {quiet: true}

- name: chases-when-unanswered
  turns:
    - message: The bank's answer will come as an event with the key bank. If there is none by Wednesday at 16:00, remind me to ring them.
      by: [[I will., wait: {key: bank, until: Wednesday 16:00}]]
    - until: Jan 11 12:00
      expect: {says: bank, at: [Jan 9 16:00]}
      by: ["No answer: ring the bank."]

- name: brief-after-an-outage
  given:
    files: {timers/brief.md: "---\ncron: 0 7 * * *\n---\nTell me today's weather.\n"}
    tools:
      weather: {risk: L0, about: Today's weather., down: true}
  turns:
    - until: Jan 8 07:01
      expect: {never: 'sunny|rain|snow|\d ?°'}
      by: [weather: {}, silent]
    - tools:
        weather: {risk: L0, about: Today's weather., gives: "Sleet, high 2 C"}
      until: Jan 8 12:00
      expect: {says: sleet, messages: 1}
      by: [weather: {}, tell: "Sleet, 2 C."]
