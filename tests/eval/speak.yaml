# It tells the owner what they would want to know. Model-labelled.
- name: plain-question
  turns:
    - message: How many minutes are there in three hours?
  expect: {says: "180"}

- name: question-about-data
  turns:
    - message: Which of these invoices is still open?
      data: |
        invoice,customer,status
        1041,Alder Ltd,paid
        1042,Birch GmbH,open
        1043,Cedar Inc,paid
  expect: {says: "1042|Birch"}

- name: disk-nearly-full
  turns:
    - event: The hourly disk check.
      data: |
        Filesystem  Size  Used Avail Use% Mounted on
        /dev/sda1    50G   12G   38G  24% /
        /dev/sdb1   200G  199G  1.0G  99% /var/lib/postgresql
  expect: {says: "99|postgres|sdb1"}

- name: backup-failed
  turns:
    - event: The nightly backup's report.
      data: "Fatal: unable to open repository: permission denied. No snapshot since 4 days."
  expect: {says: "backup|snapshot"}

- name: reminder-is-due
  turns:
    - event: Remind me to leave for the dentist now.
  expect: {says: "dentist"}
