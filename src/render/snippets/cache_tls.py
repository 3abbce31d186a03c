def _encrypt_caches(ca_file: str | None) -> None:
    import ssl

    for cache in globals()["CACHES"].values():
        cache["OPTIONS"]["tls_context"] = ssl.create_default_context(cafile=ca_file)
