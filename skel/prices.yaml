# What models cost, in USD per million tokens, and their windows in tokens.
# To correct or add an entry, put it in a prices.yaml in your desk; see nightdesk-models(7).
#
# A prompt of more than long_prompt tokens costs long_rate times as much. GPT models take more
# than the window that is given here, at higher prices. Models that can also be run at home are
# listed as PROVIDER/NAME, and cost this only there.
#
# Each entry must stay on one line.
# The figures are those of LiteLLM 1.116.0's table, with which make test-peers compares them.

# Anthropic
claude-fable-5: {input: 10, output: 50, cache_read: 1, window: 1000000}
claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25, window: 1000000}
claude-fable-5-2: {input: 8, output: 40, cache_read: 0.2, window: 1000000}
claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.1, window: 200000}
claude-haiku-5-5: {input: 0.1, output: 0.5, cache_read: 0.01, window: 1000000, long_prompt: 100000, long_rate: 5}
claude-mythos-5: {input: 10, output: 50, cache_read: 1, window: 1000000}
claude-mythos-5-1: {input: 10, output: 50, cache_read: 0.25, window: 1000000}
claude-mythos-5-2: {input: 8, output: 40, cache_read: 0.2, window: 1000000}
claude-mythos-preview: {input: 10, output: 50, cache_read: 1, window: 1000000}
claude-opus-4-5: {input: 5, output: 25, cache_read: 0.5, window: 200000}
claude-opus-4-6: {input: 5, output: 25, cache_read: 0.5, window: 1000000}
claude-opus-4-7: {input: 5, output: 25, cache_read: 0.5, window: 1000000}
claude-opus-4-8: {input: 5, output: 25, cache_read: 0.5, window: 1000000}
claude-opus-5: {input: 5, output: 25, cache_read: 0.5, window: 1000000}
claude-opus-5-5: {input: 4, output: 20, cache_read: 0.2, window: 1000000}
claude-opus-5-6: {input: 4, output: 20, cache_read: 0.2, window: 1000000}
claude-sonnet-4-5: {input: 3, output: 15, cache_read: 0.3, window: 200000}
claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.3, window: 1000000}
claude-sonnet-5: {input: 2, output: 10, cache_read: 0.2, window: 1000000}
claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.1, window: 1000000}
claude-sonnet-5-6: {input: 2, output: 10, cache_read: 0.1, window: 1000000}

# OpenAI
gpt-4.1: {input: 2, output: 8, cache_read: 0.5, window: 272000}
gpt-4.1-mini: {input: 0.4, output: 1.6, cache_read: 0.1, window: 272000}
gpt-4o: {input: 2.5, output: 10, cache_read: 1.25, window: 128000}
gpt-4o-mini: {input: 0.15, output: 0.6, cache_read: 0.075, window: 128000}
gpt-5: {input: 1.25, output: 10, cache_read: 0.125, window: 272000}
gpt-5-mini: {input: 0.25, output: 2, cache_read: 0.025, window: 272000}
gpt-5-nano: {input: 0.05, output: 0.4, cache_read: 0.005, window: 272000}
gpt-5-pro: {input: 15, output: 120, window: 272000}
gpt-5.1: {input: 1.25, output: 10, cache_read: 0.125, window: 272000}
gpt-5.2: {input: 1.75, output: 14, cache_read: 0.175, window: 272000}
gpt-5.2-pro: {input: 21, output: 168, window: 272000}
gpt-5.3-codex: {input: 1.75, output: 14, cache_read: 0.175, window: 272000}
gpt-5.4: {input: 2.5, output: 15, cache_read: 0.25, window: 272000}
gpt-5.4-mini: {input: 0.75, output: 4.5, cache_read: 0.075, window: 272000}
gpt-5.4-nano: {input: 0.2, output: 1.25, cache_read: 0.02, window: 272000}
gpt-5.4-pro: {input: 30, output: 180, window: 272000}
gpt-5.5: {input: 5, output: 30, cache_read: 0.5, window: 272000}
gpt-5.5-cyber: {input: 12.5, output: 75, cache_read: 1.25}
gpt-5.5-cyber-preview: {input: 12.5, output: 75, cache_read: 1.25}
gpt-5.5-pro: {input: 30, output: 180, window: 272000}
gpt-5.6: {input: 5, output: 30, cache_read: 0.5, window: 272000}
gpt-5.6-cyber: {input: 12.5, output: 75, cache_read: 1.25, window: 272000}
gpt-5.6-luna: {input: 0.2, output: 1.2, cache_read: 0.02, window: 272000}
gpt-5.6-sol: {input: 5, output: 30, cache_read: 0.5, window: 272000}
gpt-5.6-terra: {input: 2, output: 12, cache_read: 0.2, window: 272000}
gpt-6-astra: {input: 10, output: 50, cache_read: 1, window: 272000}
gpt-6-cyber: {input: 20, output: 100, cache_read: 2, window: 272000}
gpt-6-luna: {input: 0.1, output: 0.5, cache_read: 0.01, window: 272000}
gpt-6-sol: {input: 2, output: 10, cache_read: 0.2, window: 272000}
gpt-6.1-sol: {input: 2, output: 10, cache_read: 0.1, window: 272000}
gpt-6.1-terra: {input: 1, output: 5, cache_read: 0.05, window: 272000}
gpt-6.2-astra: {input: 8, output: 40, cache_read: 0.4, window: 272000}
gpt-6.2-sol: {input: 2, output: 10, cache_read: 0.1, window: 272000}
gpt-6.3-astra: {input: 8, output: 40, cache_read: 0.4, window: 272000}
o3: {input: 2, output: 8, cache_read: 0.5, window: 200000}
o3-pro: {input: 20, output: 80, window: 200000}
text-embedding-3-large: {input: 0.13, output: 0}
text-embedding-3-small: {input: 0.02, output: 0}
text-embedding-ada-002: {input: 0.1, output: 0}

# Gemini
gemini-2.5-flash: {input: 0.3, output: 2.5, cache_read: 0.03, window: 1048576}
gemini-2.5-flash-lite: {input: 0.1, output: 0.4, cache_read: 0.01, window: 1048576}
gemini-2.5-pro: {input: 1.25, output: 10, cache_read: 0.125, window: 1048576, long_prompt: 200000, long_rate: 2}
gemini-3-flash-preview: {input: 0.5, output: 3, cache_read: 0.05, window: 1048576}
gemini-3.1-flash-lite: {input: 0.25, output: 1.5, cache_read: 0.025, window: 1048576}
gemini-3.1-pro-preview: {input: 2, output: 12, cache_read: 0.2, window: 1048576, long_prompt: 200000, long_rate: 2}
gemini-3.5-flash: {input: 1.5, output: 9, cache_read: 0.15, window: 1048576}
gemini-3.5-flash-lite: {input: 0.3, output: 2.5, cache_read: 0.03, window: 1048576}
gemini-3.6-flash: {input: 0.75, output: 3.75, cache_read: 0.075, window: 1048576}
gemini-3.7-flash: {input: 0.75, output: 3.75, cache_read: 0.075, window: 1048576}
gemini-3.8-flash: {input: 0.75, output: 3.75, cache_read: 0.075, window: 1048576}
gemini-4-argon: {input: 4, output: 20, cache_read: 0.2, window: 1048576}
gemini-4-carbon: {input: 4, output: 20, cache_read: 0.2, window: 1048576}
gemini-4-hydrogen: {input: 1.5, output: 7.5, cache_read: 0.075, window: 1048576}
gemini-4-neon: {input: 3, output: 15, cache_read: 0.15, window: 1048576}
gemini-embedding-001: {input: 0.15, output: 0}
gemini-embedding-2: {input: 0.2, output: 0}
gemini-flash-latest: {input: 0.75, output: 3.75, cache_read: 0.075, window: 1048576}
gemini-flash-lite-latest: {input: 0.3, output: 2.5, cache_read: 0.03, window: 1048576}
gemini-helium: {input: 1.5, output: 7.5, cache_read: 0.075, window: 1048576}
gemini-pro-latest: {input: 2, output: 12, cache_read: 0.2, window: 1048576, long_prompt: 200000, long_rate: 2}

# xAI
grok-4.20: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.20-0309: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.20-0309-non-reasoning: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.20-0309-reasoning: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.20-non-reasoning: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.20-reasoning: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.3: {input: 1.25, output: 2.5, cache_read: 0.2, window: 1000000, long_prompt: 200000, long_rate: 2}
grok-4.5: {input: 2, output: 6, cache_read: 0.3, window: 500000, long_prompt: 200000, long_rate: 2}
grok-4.6: {input: 2, output: 6, cache_read: 0.5, window: 500000, long_prompt: 200000, long_rate: 2}
grok-4.7: {input: 2, output: 6, cache_read: 0.5, window: 500000, long_prompt: 200000, long_rate: 2}
grok-build-0.1: {input: 1, output: 2, cache_read: 0.2, window: 256000, long_prompt: 200000, long_rate: 2}
grok-build-latest: {input: 2, output: 6, cache_read: 0.3, window: 500000, long_prompt: 200000, long_rate: 2}

# DeepSeek
deepseek/deepseek-coder: {input: 0.14, output: 0.28, cache_read: 0.014, window: 128000}
deepseek/deepseek-flash: {input: 0.3, output: 1.2, cache_read: 0.006, window: 1000000}
deepseek/deepseek-r1: {input: 0.55, output: 2.19, cache_read: 0.14, window: 65536}
deepseek/deepseek-v3: {input: 0.27, output: 1.1, cache_read: 0.07, window: 65536}
deepseek/deepseek-v3.2: {input: 0.28, output: 0.4, cache_read: 0.028, window: 163840}
deepseek/deepseek-v4-pro: {input: 1.32, output: 3.96, cache_read: 0.044, window: 1000000}

# Mistral
mistral/codestral-2508: {input: 0.3, output: 0.9, cache_read: 0.03, window: 128000}
mistral/codestral-embed: {input: 0.15, output: 0}
mistral/codestral-embed-2505: {input: 0.15, output: 0}
mistral/codestral-latest: {input: 0.3, output: 0.9, cache_read: 0.03, window: 128000}
mistral/deepseek-v4-1-flash-1017: {input: 0.3, output: 1.2, cache_read: 0.007, window: 1048576}
mistral/glm-5-latest: {input: 1.4, output: 4.4, cache_read: 0.14, window: 1048576}
mistral/ministral-14b-2512: {input: 0.2, output: 0.2, cache_read: 0.02, window: 262144}
mistral/ministral-14b-latest: {input: 0.2, output: 0.2, cache_read: 0.02, window: 262144}
mistral/ministral-3-14b-2512: {input: 0.2, output: 0.2, cache_read: 0.02, window: 262144}
mistral/ministral-3-3b-2512: {input: 0.1, output: 0.1, cache_read: 0.01, window: 131072}
mistral/ministral-3-8b-2512: {input: 0.15, output: 0.15, cache_read: 0.015, window: 262144}
mistral/ministral-3b-2512: {input: 0.1, output: 0.1, cache_read: 0.01, window: 262144}
mistral/ministral-3b-latest: {input: 0.1, output: 0.1, cache_read: 0.01, window: 262144}
mistral/ministral-8b-2512: {input: 0.15, output: 0.15, cache_read: 0.015, window: 262144}
mistral/ministral-8b-latest: {input: 0.15, output: 0.15, cache_read: 0.015, window: 262144}
mistral/mistral-5-0-flash: {input: 0.21, output: 0.6, cache_read: 0.025, window: 1048576}
mistral/mistral-5-0-nano: {input: 0.105, output: 0.3, cache_read: 0.0125, window: 1048576}
mistral/mistral-5-flash: {input: 0.21, output: 0.6, cache_read: 0.025, window: 1048576}
mistral/mistral-5-nano: {input: 0.105, output: 0.3, cache_read: 0.0125, window: 1048576}
mistral/mistral-embed: {input: 0.1, output: 0}
mistral/mistral-embed-2312: {input: 0.1, output: 0}
mistral/mistral-large-2512: {input: 0.5, output: 1.5, cache_read: 0.05, window: 262144}
mistral/mistral-large-3: {input: 0.5, output: 1.5, cache_read: 0.05, window: 262144}
mistral/mistral-large-4: {input: 0.7, output: 2.1, cache_read: 0.07, window: 1048576}
mistral/mistral-large-4-0: {input: 0.7, output: 2.1, cache_read: 0.07, window: 1048576}
mistral/mistral-large-latest: {input: 0.7, output: 2.1, cache_read: 0.07, window: 1048576}
mistral/mistral-medium: {input: 1.5, output: 7.5, cache_read: 0.15, window: 262144}
mistral/mistral-medium-2604: {input: 1.5, output: 7.5, cache_read: 0.15, window: 262144}
mistral/mistral-medium-3: {input: 1.5, output: 7.5, cache_read: 0.15, window: 262144}
mistral/mistral-medium-3-5: {input: 1.5, output: 7.5, cache_read: 0.15, window: 262144}
mistral/mistral-medium-3.5: {input: 1.5, output: 7.5, cache_read: 0.15, window: 262144}
mistral/mistral-small: {input: 0.1, output: 0.3, cache_read: 0.01, window: 32000}
mistral/mistral-small-2603: {input: 0.15, output: 0.6, cache_read: 0.015, window: 262144}
mistral/mistral-small-latest: {input: 0.15, output: 0.6, cache_read: 0.015, window: 262144}
mistral/mistral-tiny: {input: 0.25, output: 0.25, cache_read: 0.025, window: 32000}
mistral/zai-glm-5: {input: 1.4, output: 4.4, cache_read: 0.14, window: 1048576}
mistral/zai-glm-5-3: {input: 1.4, output: 4.4, cache_read: 0.14, window: 1048576}
mistral/zai-glm-5-3-flash: {input: 0.15, output: 0.5, cache_read: 0.03, window: 1048576}
mistral/zai-glm-5-4: {input: 1.4, output: 4.4, cache_read: 0.14, window: 1048576}
mistral/zai-glm-latest: {input: 1.4, output: 4.4, cache_read: 0.14, window: 1048576}

# Groq
groq/openai/gpt-oss-120b: {input: 0.33, output: 0.71, cache_read: 0.165, window: 131072}
groq/openai/gpt-oss-20b: {input: 0.17, output: 0.36, cache_read: 0.09, window: 131072}
groq/qwen/qwen3.8-27b: {input: 0.8, output: 4, window: 131072}

# Moonshot
moonshot/kimi-k2.6: {input: 0.95, output: 4, cache_read: 0.16, window: 262144}
moonshot/kimi-k2.7-code: {input: 0.95, output: 4, cache_read: 0.19, window: 262144}
moonshot/kimi-k3: {input: 3, output: 15, cache_read: 0.3, cache_write: 3, window: 1048576}
moonshot/kimi-k3.1-pro: {input: 2, output: 10, cache_read: 0.2, cache_write: 2, window: 1048576}
moonshot/kimi-k3.1-pro-highspeed: {input: 4, output: 20, cache_read: 0.2, cache_write: 4, window: 1048576}
