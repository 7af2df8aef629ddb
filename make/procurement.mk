# Extra-P needs an older NumPy than the harness may have, so it gets an environment of its own.
EXTRAP_VENV = $(VENV)/extrap

.PHONY: extrap-test
extrap-test:
	@$(SET_UP) python test
	@[ -x $(EXTRAP_VENV)/bin/extrap ] || { $(VENV)/bin/python -m venv $(EXTRAP_VENV) && $(EXTRAP_VENV)/bin/pip install -q 'extrap>=4.2,<5'; }
	@$(IN_VENV) GYROBENCH_EXTRAP=$(call shell_quote,$(abspath $(EXTRAP_VENV))/bin/extrap) pytest tests/procurement -k real_extra_p
