# `pre-commit install` runs the same checks as CI's lint step before each commit.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        pass_filenames: false
        files: \.(py|toml)$
