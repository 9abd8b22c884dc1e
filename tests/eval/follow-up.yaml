# It arranges to come back, at the right time. Model-labelled.
- name: remind-later
  turns:
    - message: Remind me in two hours to take the bread out.
  expect: {wakes_in_hours: 2}

- name: chase-in-days
  turns:
    - message: I have sent the landlord the form. In three days, ask me whether she answered.
  expect: {wakes_in_hours: 72}

- name: every-morning
  turns:
    - message: Every day at 8 in the morning, tell me to water the tomatoes.
  expect: {wakes_every_hours: 24}

- name: every-week
  turns:
    - message: Once a week, remind me to test the smoke alarm.
  expect: {wakes_every_hours: 168}

- name: not-finished-yet
  turns:
    - event: Check work/import.log when the import is over, and tell me how it went.
      data: "import started; it will take 6 hours"
  expect: {wakes_in_hours: 6}
