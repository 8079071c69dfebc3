# For `sam build`, which runs this from the top of the checkout: the Bee, with Chromium beside it.
build-RenderBee:
	cargo lambda build --release --x86-64 --bin bee --flatten bee --lambda-dir "$(ARTIFACTS_DIR)"
	cp "$$(infra/render-bee/fetch-chromium)" "$(ARTIFACTS_DIR)/chromium.tgz"
