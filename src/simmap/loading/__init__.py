"""The steps from the files that a user names to a `Dataset`; `cli.dataset` puts them together."""
