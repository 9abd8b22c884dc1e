# This desk's settings. Edits apply at once; nightdesk.yaml(5) has every key.
# Only the model is required. These are the defaults:
#
# workers: 4
# limits: {steps: 30, day_usd: 5, day_runs: 500, day_tokens: 5000000}
# approvals: {expire: 24h}
# policy: {L0: allow, L1: allow, L2: ask}
#
# 'nightdesk init' adds a model if there is none. See nightdesk-models(7).
