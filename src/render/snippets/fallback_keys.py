def _accept_keys(variables: list[str]) -> None:
    import os

    globals()["SECRET_KEY_FALLBACKS"] = [key for key in map(os.environ.get, variables) if key]
