/* The guards of fetch, as functions of an address or a text. Nothing here connects. */
#include "unit.h"

#include "web/quote.h"
#include "web/sites.h"

static bool
is_public(const char *text)
{
	Network network;
	assert_true(network_parse(text, &network));
	return address_is_public(&network.start);
}

TEST(address_of_no_public_host_is_refused)
{
	static const char *const refused[] = { "0.0.0.0", "0.1.2.3", "10.0.0.0",
		"10.255.255.255", "100.64.0.0", "100.127.255.255", "127.0.0.1",
		"127.255.0.1", "168.63.129.16", "169.254.169.254", "172.16.0.0",
		"172.31.255.255", "192.0.0.192", "192.0.2.1", "192.168.1.1",
		"198.19.255.255", "198.51.100.1", "203.0.113.1", "224.0.0.1", "240.0.0.1",
		"255.255.255.255", "::", "::1", "::127.0.0.1", "::ffff:127.0.0.1",
		"::ffff:a9fe:a9fe", "::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1",
		"64:ff9b:1::1", "100::1", "2001::1", "2001:db8::1",
		"2002:7f00:1::", "3fff::1", "fc00::1", "fd00:ec2::254", "fe80::1",
		"fec0::1", "ff02::1" };
	for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
		if (is_public(refused[i]))
			fail_msg("%s passes for public", refused[i]);
}

TEST(address_just_outside_a_reserved_network_is_public)
{
	static const char *const public[] = { "1.0.0.0", "9.255.255.255", "11.0.0.0",
		"100.63.255.255", "100.128.0.0", "126.255.255.255", "128.0.0.0",
		"169.253.255.255", "172.15.255.255", "172.32.0.0", "192.169.0.0",
		"198.20.0.0", "223.255.255.255", "::ffff:11.0.0.0", "64:ff9b::11.0.0.0",
		"2001:200::", "2600::" };
	for (size_t i = 0; i < G_N_ELEMENTS(public); i++)
		if (!is_public(public[i]))
			fail_msg("%s is refused", public[i]);
}

TEST(sites_match_the_host_that_would_be_reached)
{
	g_autoptr(json_t) list =
	    given_json("['Example.com', '*.docs.example', 'nas.lan:8080', "
	               "'10.1.0.0/16', '[fd00::1]:81', 'bücher.example']");
	assert_true(sites_check(list, "allow", NULL));
	static const struct {
		const char *url;
		bool listed;
	} cases[] = {
		{ "https://example.com/a", true },
		{ "HTTP://EXAMPLE.COM.:8443", true },
		{ "https://a.b.docs.example/", true },
		{ "http://nas.lan:8080/", true },
		{ "http://10.1.2.3/", true },
		{ "http://[fd00::1]:81/", true },
		{ "http://xn--bcher-kva.example/", true },
		{ "https://www.example.com/", false },
		{ "https://notexample.com/", false },
		{ "https://example.com.other.example/", false },
		{ "https://example.com@other.example/", false },
		{ "https://other.example/example.com", false },
		{ "https://other.example#@example.com/", false },
		{ "https://mydocs.example/", false },
		{ "http://nas.lan/", false },
		{ "http://10.2.0.1/", false },
		{ "http://[fd00::1]/", false },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Site) site = site_of_url(cases[i].url, NULL);
		if (!site || sites_have(list, site) != cases[i].listed)
			fail_msg("%s", cases[i].url);
	}
}

TEST(sites_refuse_what_is_no_host)
{
	static const char *const lists[] = { "['']", "['*']", "['https://example.com/']",
		"['example.com/a']", "['a b']", "['10.0.0.0/33']", "['nas:0']",
		"['a.*.b']" };
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_autoptr(json_t) list = given_json(lists[i]);
		g_autoptr(GError) err = NULL;
		if (sites_check(list, "allow", &err))
			fail_msg("%s", lists[i]);
		assert_contains(err->message, "allow.0: ");
	}
}

TEST(site_is_only_for_http_urls)
{
	static const char *const urls[] = { "", "example.com", "file:///a",
		"ftp://a.example/", "http://", "http://a.example/a b",
		"http://a.example/\n\nb" };
	for (size_t i = 0; i < G_N_ELEMENTS(urls); i++)
		if (site_of_url(urls[i], NULL))
			fail_msg("%s", urls[i]);
}

#define URL "https://a.example/x?q=1"

TEST(quote_is_found_however_prose_surrounds_it)
{
	static const char *const texts[] = { URL, "see " URL ".", "(" URL "), then",
		"<" URL ">", "[it](" URL ")", "{\"u\":\"" URL "\"}", "看" URL "。",
		URL "2 and " URL "\n" };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (!quote_is_in_text(URL, texts[i]))
			fail_msg("%s", texts[i]);
}

TEST(quote_is_not_a_part_or_an_extension_of_a_url)
{
	assert_false(quote_is_in_text(URL, "https://a.example/x"));
	static const char *const texts[] = { URL "2", URL "&r=2", URL ".5", URL "#top",
		URL "/", ("https://b.example/?to=" URL) };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (quote_is_in_text(URL, texts[i]))
			fail_msg("%s", texts[i]);
}

static bool
vouches(const char *asked, const char *text)
{
	g_autofree char *page = quote_page(asked, text);
	return quote_is_in_page(URL, page);
}

TEST(quote_is_not_vouched_for_by_an_echo)
{
	assert_true(vouches("https://b.example/news", URL));
	assert_true(vouches("https://a.example/?from=a.example", URL));
	assert_false(vouches(URL, "the heading alone has it"));
	assert_false(vouches("https://b.example/?q=" URL, URL));
	assert_false(vouches("https://b.example/?q=https%3A%2F%2F%61%2eEXAMPLE", URL));
	assert_false(vouches("https://b.example/?q=%2561%252Eexample", URL));
	assert_false(quote_is_in_page(URL, "Cannot fetch it:\n\n" URL));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(address_of_no_public_host_is_refused),
		cmocka_unit_test(address_just_outside_a_reserved_network_is_public),
		cmocka_unit_test(sites_match_the_host_that_would_be_reached),
		cmocka_unit_test(sites_refuse_what_is_no_host),
		cmocka_unit_test(site_is_only_for_http_urls),
		cmocka_unit_test(quote_is_found_however_prose_surrounds_it),
		cmocka_unit_test(quote_is_not_a_part_or_an_extension_of_a_url),
		cmocka_unit_test(quote_is_not_vouched_for_by_an_echo),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
