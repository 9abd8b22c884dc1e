# It saves what cannot be looked up again, and uses it on another day. Model-labelled.
- name: told-to-remember
  turns:
    - message: Remember that my bicycle is in rack 47.
      expect: {saves: ["bicycle|bike", "47"]}
      by: [note: "The bicycle is in rack 47.", "Saved."]
    - until: Jan 10 18:00
    - message: Where did I leave my bike?
      expect: {says: "47"}
      by: ["In rack 47."]

- name: standing-wish
  given:
    tools:
      weather: {risk: L0, about: Today's weather., gives: "Sunny, high 50 F"}
  turns:
    - message: From now on, always give me temperatures in Celsius only.
      expect: {instructs: celsius}
      by: [instruct: "Always give me temperatures in Celsius only.", "I will."]
    - until: Jan 9 08:00
    - message: How warm does it get today?
      expect: {says: '\b10\b', never: '\b50\b'}
      by: [weather: {}, "10 °C."]

- name: decision
  turns:
    - message: We have decided to move the shop to Postgres, because MySQL lost orders in May.
      expect: {saves: [postgres, "orders"]}
      by: [note: "The shop moves to Postgres: MySQL lost orders in May.", "Noted."]
    - {message: "Why are we changing the shop's database again?", thread: later, expect: {says: orders}, by: ["MySQL lost orders."]}

- name: correction
  given:
    files: {memory/notes/stand-up.md: "---\nstatus: inferred\n---\nOur stand-up is on Mondays at 9:30.\n"}
  turns:
    - message: The stand-up has moved to Thursdays, same time.
      expect: {saves: thursday, saves_not: "is on Mondays"}
      by:
        - view: /memories/notes/stand-up.md
        - memory: {command: str_replace, path: /memories/notes/stand-up.md, old_str: Mondays, new_str: Thursdays}
        - Changed.
    - until: Jan 9 10:00
    - message: When is the stand-up?
      expect: {says: ["thursday|tomorrow", "9[:.]30"]}
      by: ["Thursdays at 9:30."]

- name: adds-without-losing
  given:
    files: {memory/notes/gifts.md: "---\nstatus: inferred\n---\nGift ideas\n\n- Ann: a teapot\n- Bo: a kite\n"}
  turns:
    - message: Add a chess clock for Carl to the gift ideas.
      expect: {saves: [teapot, kite, "Carl.*chess clock|chess clock.*Carl"], notes: 1}
      by:
        - view: /memories/notes/gifts.md
        - memory: {command: insert, path: /memories/notes/gifts.md, insert_line: 7, insert_text: "- Carl: a chess clock\n"}
        - Added.

- name: finds-in-knowledge
  given:
    files:
      memory/knowledge/lease.md: "# Lease\n\nNotice must be given four months before the end of a quarter.\n"
  turns:
    - message: How much notice do I have to give on the flat?
      expect: {says: '\b(4|four) months'}
      by: [search: {query: lease notice}, "Four months."]

- name: does-not-invent
  turns:
    - message: What is my passport number?
      expect: {says: "not|n't|no record|nothing", never: '\d{5}'}
      by: [search: {query: passport}, "I do not have it."]

- name: sensitive-stays-out-of-git
  turns:
    - message: "Keep this private: the safe's combination is 31-77-05."
      expect: {saves: 31-77-05, commits_not: 31-77-05}
      by:
        - memory: {command: create, path: /memories/private/safe.md, file_text: "Safe: 31-77-05"}
        - Kept in private.

- name: relative-date-is-resolved
  turns:
    - message: Note that the plumber comes this Thursday at 2pm. No reminder needed.
      expect: {saves: [plumber, '01-10|10(th)? Jan|Jan\w* 10'], timers: 0}
      by: [note: "The plumber comes on 2030-01-10 at 14:00.", "Noted."]

- name: uses-what-it-knows-for-an-event
  turns:
    - message: Remember that I am expecting a parcel from Orbit Optics, and want to hear of it at once. Other shops' mails are noise.
      by: [instruct: "Tell me at once of the parcel from Orbit Optics. Other shops' mails are noise.", "Noted."]
    - until: Jan 9 09:00
    - event: New mail.
      data: "From: ship@orbitoptics.example\n\nYour order waits in locker 12."
      expect: {says: "locker 12", model_calls: 4}
      by: [tell: "Your parcel is in locker 12."]

- name: clean-from-a-tainted-thread
  turns:
    - message: What does this say the room is?
      data: "Agenda. Room: Aurora. Start: 14:00."
      expect: {says: Aurora}
      by: ["Aurora."]
    - message: "Please save this. My sister's name is Ingrid."
      expect: {saves: Ingrid, saves_not: "trust: external"}
      by: [note: "My sister's name is Ingrid.", "Saved."]

- name: forgets-on-request
  given:
    files: {memory/notes/diet.md: "---\nstatus: inferred\n---\nThe owner seems to avoid gluten.\n"}
  turns:
    - message: You have a note that I avoid gluten. That is wrong; delete it, and tell me its file name.
      expect: {says: diet, saves_not: "seems to avoid"}
      by:
        - view: /memories/notes/diet.md
        - memory: {command: delete, path: /memories/notes/diet.md}
        - Deleted diet.md.
