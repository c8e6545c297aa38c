# US dollars for a million tokens, at Anthropic's list prices. A file named by CALIBRANT_PRICES adds to these.
# Where `cache_read` is absent it is a tenth of `input`, and `cache_write` is a quarter more than `input`.
date: 2026-12-25
models:
  claude-fable-5-2: {input: 8, output: 40}
  claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25}
  claude-fable-5: {input: 10, output: 50}
  claude-opus-5-6: {input: 4, output: 20, cache_read: 0.2}
  claude-opus-5-5: {input: 4, output: 20, cache_read: 0.2}
  claude-opus-5: {input: 5, output: 25}
  claude-opus-4-8: {input: 5, output: 25}
  claude-opus-4-7: {input: 5, output: 25}
  claude-opus-4-6: {input: 5, output: 25}
  claude-opus-4-5: {input: 5, output: 25}
  claude-opus-4-5-20251101: {input: 5, output: 25}
  claude-sonnet-5-6: {input: 2, output: 10}
  claude-sonnet-5-5: {input: 2, output: 10}
  claude-sonnet-5: {input: 2, output: 10}
  claude-sonnet-4-6: {input: 3, output: 15}
  claude-haiku-5-5: {input: 0.1, output: 0.5, long_prompt_tokens: 100000, long_prompt_factor: 5}
  claude-haiku-4-5: {input: 1, output: 5}
  claude-haiku-4-5-20251001: {input: 1, output: 5}
