#!/bin/sh
# For the install scripts. A server's package would start and enable its service, so it is
# only unpacked, under build/peers; programs and libraries are installed.
as_root=$([ "$(id -u)" = 0 ] || echo sudo)

update() {
	[ -n "${updated-}" ] || $as_root apt-get update -qq
	updated=1
}

install_packages() {
	for package; do
		dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed && continue
		update
		$as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 \
			install -y -qq --no-install-recommends --no-upgrade "$@"
		return
	done
}

# The version that a metapackage stands for, such as 8.2 for php-cli.
default_version() {
	apt-cache depends "$1" | sed -n 's/^ *Depends: [a-z-]*\([0-9][0-9.]*\).*/\1/p' | head -n 1
}

# unpack_packages NAME PACKAGE... fills build/peers/NAME, and installs the libraries that
# they need, but for LLVM, which is large and only compiles PostgreSQL's queries.
unpack_packages() {
	target=build/peers/$1
	shift
	[ ! -d "$target" ] || return 0
	update
	# shellcheck disable=SC2046 # each library is a word
	install_packages $(apt-cache depends "$@" | sed -n 's/^ *Depends: \(lib.*\)/\1/p' |
		grep -v -e llvm -e libjs -e apache)
	rm -rf "$target.part"
	mkdir -p "$target.part"
	(cd "$target.part" && apt-get -o APT::Sandbox::User=root download -qq "$@")
	for deb in "$target.part"/*.deb; do
		dpkg -x "$deb" "$target.part"
		rm "$deb"
	done
	mv "$target.part" "$target"
}
