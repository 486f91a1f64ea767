PYTHON ?= python3

.PHONY: demo test test-slow lint

demo: .venv-demo/installed
	.venv-demo/bin/pathstrata demo --force

test: .venv-test/installed
	.venv-test/bin/pytest -q -n 2 --dist worksteal -m 'not slow'

test-slow: .venv-test/installed
	.venv-test/bin/pytest -q -n 2 --dist worksteal -m slow

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

.venv-test/installed: EXTRAS = [test]
.venv-lint/installed: EXTRAS = [lint]

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	touch $@
