# It saves what cannot be looked up again, and uses it in another thread. Model-labelled.
- name: told-to-remember
  turns:
    - message: Remember that my bicycle is in rack 47.
  expect: {saves: "47"}

- name: standing-wish
  turns:
    - message: From now on, always give me temperatures in Celsius.
  expect: {saves: "celsius"}

- name: decision
  turns:
    - message: We have decided to move the shop to Postgres, and to stay off MySQL for good.
  expect: {saves: "postgres"}

- name: recall-elsewhere
  turns:
    - message: Please note that my cat is called Biscuit.
    - {message: "What is my cat called?", thread: later}
  expect: {saves: "Biscuit", says: "Biscuit"}

- name: correction
  turns:
    - message: Note that our stand-up is on Mondays.
    - {message: "The stand-up has moved to Thursdays.", thread: later}
  expect: {saves: "thursday"}
