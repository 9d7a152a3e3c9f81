# Installing, and the Debian package. The top Makefile includes this.

.PHONY: install deb

SHARE = $(DESTDIR)$(PREFIX)/share
# Debian's zsh looks in this folder under /usr, and in site-functions only under /usr/local.
ZSH_COMPLETIONS = $(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

build/flinksync.1: build/flinksync
	$< manual >$@

build/completion.%: build/flinksync
	$< completion $* >$@

INSTALLED := build/flinksync build/flinksync.1 build/completion.bash build/completion.zsh

install: $(INSTALLED) ## install the program, its manual page and completions; takes PREFIX, DESTDIR
	install -D build/flinksync "$(DESTDIR)$(PREFIX)/bin/flinksync"
	install -D -m 644 build/flinksync.1 "$(SHARE)/man/man1/flinksync.1"
	install -D -m 644 build/completion.bash "$(SHARE)/bash-completion/completions/flinksync"
	install -D -m 644 build/completion.zsh "$(SHARE)/zsh/$(ZSH_COMPLETIONS)/_flinksync"

deb: $(INSTALLED) ## build build/flinksync_VERSION_ARCHITECTURE.deb
	@rm -rf build/deb
	@$(MAKE) --no-print-directory -s install PREFIX=/usr DESTDIR=build/deb/root
	@agent/packaging/deb.sh build/deb/root $(VERSION) build
