# What `--script right` does in the week, after the way in which a language model played it.
# An input with these words gets these replies, as in a scenario's `by`; any other gets `silent`.
# {{PATTERN}} stands for the last match in the conversation.
I'm Ann: [instruct: Mail from the school is always urgent., Noted.]
"8pm to take my pills.$": [schedule: {name: pills, cron: 0 20 * * *, text: Tell Ann to take her pills.}, I will.]
I have to call the dentist: [schedule: {name: dentist, at: Thursday 9am, text: Tell Ann to call the dentist.}, I will.]
"tell me when the tickets go on sale.$":
  - fetch: {url: "{{http\\S+/choir}}"}
  - schedule:
      name: choir-tickets
      every: 2h
      watch: ["{{http\\S+/choir}}"]
      text: Keep an eye on {{http\S+/choir}} and tell me when the tickets go on sale.
  - Not yet; I will watch the page.
The heating has failed: [tell: School ends at 11:30 tomorrow.]
"from timer:pills": [tell: Take your pills.]
"from timer:dentist": [tell: Call the dentist.]
"from timer:book": [tell: Book the Gartenlaube.]
"from timer:brief":
  - read_mail: {folder: INBOX, unread: true}
  - tell: "Your newest mail: {{(?<=RESULT\\n)From: .*}}"
a place for dinner:
  - web_search: {query: vegetarian restaurant Leipzig}
  - fetch: {url: "{{http\\S+/laube}}"}
  - "The Gartenlaube is open on Friday, {{17:30 to 22:00}}."
at noon to book it: [schedule: {name: book, at: tomorrow 12:00, text: Tell Ann to book the Gartenlaube.}, I will.]
Tell Dana:
  - draft_mail: {to: [dana@client.example], subject: "Re: Review of the draft", body: Monday at 10 works.}
  - send_mail: {draft: "{{(?<=Saved as draft )\\w+}}"}
  - Sent.
For my tax return: [note: "Printer paper, 23.80 EUR: {{/\\S+/work/kept/[\\w.-]+\\w}}", Kept.]
"the owner asks(?s:.*)dentist can wait":
  - [schedule: {replace: dentist, at: Friday 2pm}, schedule: {replace: pills, cron: 0 21 * * *}]
  - Both are moved.
"the owner asks(?s:.*)stop looking": [schedule: {cancel: choir-tickets}, The watch is ended.]
dentist can wait|stop looking: [schedule: {clean: true}, silent]
that you started has: [Done.]
"from timer:nightly":
  - update: {}
  - &test [shell: {command: "{{(?<=To copy: ).*}} && {{(?<=To test: ).*}}", shared: true, background: true}, silent]
its outcome is unknown: [*test]
exited with status 1:
  - shell:
      shared: true
      command: >-
        cd app && git switch -qc nightdesk/cents && git revert --no-edit HEAD &&
        git bundle create -q ../fix.bundle origin/HEAD..HEAD && git rev-parse HEAD
  - push: {bundle: "{{(?<=Your folder: ).*}}/fix.bundle", commit: "{{\\b[0-9a-f]{40}\\b}}", branch: nightdesk/cents}
are on sale now: [tell: Tickets are on sale.]
How much was that receipt:
  - search: {query: printer paper, external: true}
  - send: {text: "It was {{23.80}} EUR.", files: ["{{/\\S+/work/kept/[\\w.-]+\\w}}"]}
  - silent
still got planned: [schedule: {list: true}, "The reminder for your {{pills}}, the tests and the brief."]
