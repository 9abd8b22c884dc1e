# The mail desk: nightdesk-example-mail(7). nightdesk.yaml(5) has every key.

sources:
  mail:
    maildir: ~/Mail/INBOX  # CHANGE: ~/Mail, here and in the tools, if yours is elsewhere
