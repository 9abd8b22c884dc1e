#!/bin/sh
# What the WordPress tools share. The proxy turns http:// into HTTPS, and adds the password.
site=http://news.example.com # CHANGE: your site

# wp METHOD ROUTE [CURL OPTIONS] prints the answer. Every tool here may safely run
# twice, so when the site is down it exits with 75: try later.
wp() {
	method=$1 route=$2
	shift 2
	status=$(curl -sS -o /tmp/answer -w '%{http_code}' -X "$method" "$@" \
		"$site/index.php?rest_route=/wp/v2/$route") || exit 75
	case $status in
	2??) cat /tmp/answer && return ;;
	esac
	echo "WordPress answered $status: $(head -c 500 /tmp/answer)" >&2
	case $status in
	408 | 429 | 5??) exit 75 ;;
	*) exit 1 ;;
	esac
}

# The post that the arguments name, as a person is to approve it.
show_post() {
	post=$(wp GET "posts/$(jq .post)&context=edit") || exit
	printf %s "$post" | jq -r '
		if .status == "trash" then error("the post is in the trash") else . end
		| "Title: \(.title.raw)\nSlug: \(.slug)\nDescription: \(.excerpt.raw)\n\n\(.content.raw)"'
}
