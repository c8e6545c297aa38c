from judging import judges

MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-test"}


def version(provider="anthropic", key="sonnet", rubric="captions", **settings):
    """A judge version under a rubric that exists."""
    model = {"model": MODELS[provider]} if provider in MODELS else {}
    spec = judges.read_spec({"key": key, "rubric": str(rubric), "provider": provider} | model | settings)
    return judges.add_version(None, spec)[0]
