# The full tier of `gyrobench validate`: on this node, and the skeletons' fidelity over the test bed's slow link.
# VALIDATE holds further arguments. See docs/validation.md.

.PHONY: validate validate-link

validate: set-up
	@$(MAKE) $(PARALLEL) all
	@$(IN_VENV) gyrobench validate --full $(VALIDATE)

validate-link: set-up
	@$(MAKE) $(PARALLEL) all
	@$(IN_VENV) PYTHONPATH=tests python tests/validation/slow_link.py fidelity --full $(VALIDATE)
