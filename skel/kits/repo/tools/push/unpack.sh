# Reads the arguments, and unpacks the bundle into a new repository. git never runs in the
# agent's copy, whose config could change what is shown, or run a program beside the token.
# shellcheck shell=sh disable=SC2034

# shellcheck source=/dev/null
. ../tools/project.sh
arguments=$(cat)
argument() { printf %s "$arguments" | jq -r ".$1"; }
commit=$(argument commit)
branch=$(argument branch)

git clone -q --bare --shared repo/clone /tmp/repo.git
cd /tmp/repo.git || exit
git bundle unbundle "$(argument bundle)" >/dev/null
if [ "$(git cat-file -t "$commit")" != commit ] || [ -z "$(git rev-list "HEAD..$commit")" ] ||
	[ -n "$(git rev-list --merges "HEAD..$commit")" ]; then
	echo "give a new commit that is in the bundle, with no merges" >&2
	exit 1
fi
