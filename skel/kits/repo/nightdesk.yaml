# The repo desk: nightdesk-example-repo(7). nightdesk.yaml(5) has every key.

sandbox:
  jobs:
    timeout: 2h  # CHANGE: the longest that the tests may take
