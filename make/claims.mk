# `gyrobench reproduce`, with the test bed's slow link where this user may make one. REPRODUCE holds further
# arguments. See docs/claims.md.

.PHONY: reproduce
reproduce: set-up
	@$(MAKE) $(PARALLEL) all
	@$(IN_VENV) PYTHONPATH=tests python tests/claims/slow_link.py $(REPRODUCE)
