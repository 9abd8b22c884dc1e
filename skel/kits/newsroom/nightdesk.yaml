# The newsroom desk: nightdesk-example-newsroom(7). nightdesk.yaml(5) has every key.

timezone: Asia/Shanghai

fetch:
  allow:
    - news.example.com  # CHANGE: your site
    - api.openverse.org

listen: 127.0.0.1:8787
webhooks:
  # wordpress/reviewed.php sends it. It wakes the thread that waits for "reviewed:POST".
  reviewed:
    scheme: standard
    secret: REVIEW_SECRET
    key: "{post}"
    text: An editor has reviewed this post.

# Deleting takes two people. Until there is a second, it is refused.
# approvers:
#   editor: {key: ssh-ed25519 AAAAC3Nz...}
