# make          build everything into build/
# make test     unit and end-to-end tests
# make test-all those, the proof trials, and the tests again under ASan and UBSan
# make coverage the share of lines that make test reaches, by folder
# make fuzz     every parser under libFuzzer, for FUZZ_SECONDS each
# make soak     crashes, power cuts and full disks, by the thousand
# make bench    speed and weight, beside other runtimes; BENCH='--short --base DIR'
# make install  under $(DESTDIR)$(PREFIX); also uninstall, and deb for a package
# make lint     formatters, linters and the layering rule

B ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 60
JOBS := $(shell nproc)

BASE_LIBS = glib-2.0 jansson md4c yaml-0.1 zlib
DAEMON_LIBS = $(BASE_LIBS) libcurl libgit2 sqlite3 libmicrohttpd
EXTRACT_LIBS = $(BASE_LIBS) gmime-3.0 libxml-2.0 libical libarchive
libs = $(LDLIBS) $(shell pkg-config --libs $1) -lm

INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(DAEMON_LIBS) $(EXTRACT_LIBS)))
COMPILE = -std=gnu17 -D_GNU_SOURCE -Isrc $(INCLUDES) -Wall -Wextra -Wshadow \
	-Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral \
	-fPIE -fstack-protector-strong -fstack-clash-protection $(WERROR) $(CPPFLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZE) -pie -Wl,-z,relro,-z,now \
	-Wl,--as-needed,--gc-sections $(LDFLAGS)

SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
objects = $(patsubst %.c,$B/obj/%.o,$1)
LIBRARY := $(filter-out src/bin/% src/shim/%,$(SOURCES))
UNITS := $(patsubst tests/unit/%.c,$B/unit/%,$(wildcard tests/unit/test_*.c)) $B/fuzz/seeded
UNIT_HELPERS := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
PRELOADS := $(patsubst tests/%.c,$B/%.so,$(wildcard tests/preload/*.c))
PROGRAMS := $(patsubst src/bin/%.c,$B/%,$(wildcard src/bin/*.c)) \
	$(if $(wildcard src/shim/*.c),$B/nightdesk-shim)
DATA := $(shell find $(wildcard spool memory skel) -type f)

all: $(PROGRAMS) $B/share/.stamp

# Older ones would fail much later, and obscurely.
$B/.versions:
	@pkg-config --print-errors --exists 'libcurl >= 7.85' 'glib-2.0 >= 2.74' || { echo \
	    'nightdesk needs libcurl 7.85 and GLib 2.74, as in Debian 12 and Ubuntu 24.04; see scripts/setup' >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$B/obj/%.o: %.c | $B/.versions
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) $(SANITIZE) -ffunction-sections -fdata-sections -MMD -MP -c -o $@ $<

$B/libnightdesk.a: $(call objects,$(LIBRARY))
	@rm -f $@
	@$(AR) qcsT $@ $^

# The command loads few libraries, so that it starts in a millisecond; it hands
# whatever needs the rest to nightdeskd.
$B/nightdesk: $B/obj/src/bin/nightdesk.o $B/libnightdesk.a
	$(LINK) -o $@ $^ $(call libs,$(BASE_LIBS))

$B/nightdeskd: $B/obj/src/bin/nightdeskd.o $B/libnightdesk.a
	$(LINK) -o $@ $^ $(call libs,$(DAEMON_LIBS))

$B/nightdesk-chat: $B/obj/src/bin/nightdesk-chat.o $B/libnightdesk.a
	$(LINK) -o $@ $^ $(call libs,$(BASE_LIBS) readline)

$B/nightdesk-extract: $B/obj/src/bin/nightdesk-extract.o $B/libnightdesk.a
	$(LINK) -o $@ $^ $(call libs,$(EXTRACT_LIBS))

# Runs inside the sandbox, where the sanitizers cannot.
$B/nightdesk-shim: $(wildcard src/shim/*.[ch])
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

# The programs find each other, and what init lays down, beside themselves.
$B/share/.stamp: $(DATA)
	rm -rf $(@D) && mkdir -p $(@D) && cp -R $(wildcard spool memory skel) $(@D) && touch $@

$B/unit/%: $B/obj/tests/unit/%.o $(call objects,$(UNIT_HELPERS)) $B/libnightdesk.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(call libs,$(DAEMON_LIBS) $(EXTRACT_LIBS) cmocka)

FUZZ_TARGETS := $(filter-out %/guided.c %/seeded.c,$(wildcard tests/fuzz/*.c))
FUZZED = base store sys agent approvals extract inbox markdown mcp memory model outbox timers \
	tools web daemon/outbox daemon/sources
FUZZ_STAND_INS = spawn_write spawn_cancel spawn_stop http_start http_cancel http_header \
	g_timeout_add_once

$B/fuzz/%: $B/obj/tests/fuzz/%.o $(call objects,$(FUZZ_TARGETS)) $B/libnightdesk.a
	@mkdir -p $(@D)
	$(LINK) $(FUZZ_STAND_INS:%=-Wl,--wrap=%) -o $@ $^ $(call libs,$(DAEMON_LIBS) $(EXTRACT_LIBS))

$B/preload/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -O2 -shared -fPIC -o $@ $<

testable: all $(UNITS) $(PRELOADS)

# A unit test that starts a tool looks for the shim beside itself.
$(UNITS): | $B/unit/nightdesk-shim
$B/unit/nightdesk-shim: | $B/nightdesk-shim
	@mkdir -p $(@D) && ln -sf ../nightdesk-shim $@

# A unit test's output is shown only if it fails.
units: $(UNITS)
	@printf '%s\n' $(UNITS) | xargs -P$(JOBS) -I{} sh -c '{} >{}.log 2>&1 || ! cat {}.log'
	@echo "units: $$(cat $(UNITS:=.log) | grep -c '^\[ *OK \]') passed, 0 failed"

PYTEST = NIGHTDESK_BUILD=$B $(PYTHON) -m pytest -q -n $$(($(JOBS) * 4))
TRIALS = tests/e2e/test_proof.py
QUIETLY = $(MAKE) -s $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))

test:
	@+$(QUIETLY) testable && $(QUIETLY) units
	@$(PYTEST) tests/e2e --ignore $(TRIALS)

test-all: test
	@$(PYTEST) $(TRIALS)
	@+$(QUIETLY) test B=$B/sanitized CFLAGS='-O1 -g' \
	    SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

coverage:
	@rm -rf $B/coverage
	@+$(QUIETLY) test B=$B/coverage CFLAGS='-O0 -g' SANITIZE=--coverage
	@scripts/coverage $B/coverage

fuzz:
	$(MAKE) $B/fuzzing/fuzz/guided B=$B/fuzzing CC=clang CFLAGS='-O1 -g1' \
	    LIBRARY='$$(wildcard $(FUZZED:%=src/%/*.c))' \
	    SANITIZE='-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all'
	tests/fuzz/run $B/fuzzing/fuzz/guided $(FUZZ_SECONDS) $(FUZZ)

# The promises, at full length, which takes an hour. The power cuts need root.
soak: all $(PRELOADS)
	$(MAKE) fuzz
	NIGHTDESK_BUILD=$B tests/proof/soak

$B/peers/probe: $B/obj/tests/peers/probe.o $B/libnightdesk.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(call libs,$(BASE_LIBS))

# Against other people's servers and SDKs, which it installs first.
test-peers: all $(PRELOADS) $B/peers/probe
	@set -e; for install in tests/peers/install-*; do $$install; done
	NIGHTDESK_BUILD=$B PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q tests/peers

# Three GlusterFS nodes in network namespaces. Needs root and glusterfs-server.
test-cluster: all
	NIGHTDESK_BUILD=$B PYTHONPATH=tests/e2e:tests/proof $(PYTHON) -m pytest -sv tests/cluster

# Against a real model.
test-live: all
	NIGHTDESK_BUILD=$B $(PYTHON) -m pytest -v tests/live

$B/bench/model: tests/bench/model.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -O2 -pthread -o $@ $<

benchable: all $B/bench/model $(PRELOADS)

bench: benchable
	NIGHTDESK_BUILD=$B tests/bench/run $(BENCH)

MANUAL := $(patsubst man/%.md,$B/man/%,$(wildcard man/*.[1-8].md))
ROOT = $(DESTDIR)$(PREFIX)
BASH_COMPLETION = $(ROOT)/share/bash-completion/completions/nightdesk
ZSH_COMPLETION = $(ROOT)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_nightdesk
FISH_COMPLETION = $(ROOT)/share/fish/vendor_completions.d/nightdesk.fish
USER_UNIT = $(ROOT)/lib/systemd/user/nightdesk.service
SYSTEM_UNIT = $(ROOT)/lib/systemd/system/nightdesk@.service
FLEET_UNIT = $(ROOT)/lib/systemd/system/nightdesk-fleet@.service
with_program = sed 's|@PROGRAM@|$(PREFIX)/bin/nightdesk|' $1 | install -Dm644 /dev/stdin $2

# sed keeps names from being hyphenated, and gives a table's spare width to its second column.
$B/man/%: man/%.md
	@mkdir -p $(@D)
	lowdown -s -Tman --out-no-smarty -o $@ $<
	sed -i -e '/^\.TH/i .nr HY 0\n.ds AD l' -e '/^\.TH/a .ad l' \
		-e '/^\.TS/,/\.$$/{s/ expand//;s/^l l/l lx/}' $@

install: all $(MANUAL)
	rm -rf $(ROOT)/lib/nightdesk
	install -Dt $(ROOT)/lib/nightdesk $(PROGRAMS)
	cp -R $B/share $(ROOT)/lib/nightdesk/ && chmod -R u=rwX,go=rX $(ROOT)/lib/nightdesk
	install -d $(ROOT)/bin && ln -sf ../lib/nightdesk/nightdesk $(ROOT)/bin/nightdesk
	for page in $(MANUAL); do install -Dm644 -t $(ROOT)/share/man/man$${page##*.} $$page; done
	install -Dm644 -t $(ROOT)/share/doc/nightdesk CHANGELOG.md
	install -Dm644 skel/completions/nightdesk.bash $(BASH_COMPLETION)
	install -Dm644 skel/completions/_nightdesk $(ZSH_COMPLETION)
	install -Dm644 skel/completions/nightdesk.fish $(FISH_COMPLETION)
	$(call with_program,skel/systemd/nightdesk.service,$(USER_UNIT))
	$(call with_program,skel/systemd/nightdesk@.service,$(SYSTEM_UNIT))
	$(call with_program,skel/systemd/nightdesk-fleet@.service,$(FLEET_UNIT))

uninstall:
	rm -rf $(ROOT)/lib/nightdesk $(ROOT)/share/doc/nightdesk
	rm -f $(ROOT)/bin/nightdesk $(addprefix $(ROOT)/share/man/man?/,$(notdir $(MANUAL))) \
	    $(BASH_COMPLETION) $(ZSH_COMPLETION) $(FISH_COMPLETION) \
	    $(USER_UNIT) $(SYSTEM_UNIT) $(FLEET_UNIT)

deb:
	rm -rf $B/deb
	$(MAKE) install DESTDIR=$B/deb PREFIX=/usr
	scripts/make-deb $B/deb

C_FILES = $(shell find src tests -name '*.[ch]')
SCRIPTS = $(shell grep -rIlE '^.!/bin/sh' .ci scripts tests $(wildcard skel))

lint:
	clang-format --dry-run -Werror $(C_FILES)
	scripts/check-layers
	shellcheck $(SCRIPTS) && shellcheck -s bash skel/completions/*.bash
	ruff check . && ruff format --check .
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -P$(JOBS) -I{} clang-tidy --quiet {} -- $(COMPILE) -Werror -fno-caret-diagnostics

format:
	clang-format -i $(C_FILES)
	ruff format .

clean:
	rm -rf $B

.PHONY: all install uninstall deb testable units test test-all coverage fuzz soak test-peers test-cluster test-live benchable bench lint format clean
.SECONDARY:
-include $(wildcard $B/obj/*/*/*.d $B/obj/*/*/*/*.d)
