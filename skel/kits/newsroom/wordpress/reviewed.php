<?php
/*
 * Plugin Name: nightdesk
 * Description: When an editor saves a post as Pending, sends a signed webhook (Standard Webhooks).
 * Also keeps a request that the desk repeats from making a second draft.
 *
 * Copy it to wp-content/mu-plugins/, and define NIGHTDESK_HOOK and NIGHTDESK_SECRET in
 * wp-config.php.
 */
add_action('transition_post_status', function ($new, $old, $post) {
	if ($new !== 'pending' || $old === 'pending' || !current_user_can('edit_others_posts')) {
		return;
	}
	$body = wp_json_encode(['post' => $post->ID, 'editor' => wp_get_current_user()->display_name]);
	do_action('nightdesk_review', $post->ID, wp_generate_uuid4(), $body);
}, 10, 3);

// It is sent again, with the same id, until the desk takes it or the post is no longer pending.
add_action('nightdesk_review', function ($post, $id, $body) {
	if (get_post_status($post) !== 'pending') {
		return;
	}
	$time = time();
	$key = base64_decode(preg_replace('/^whsec_/', '', NIGHTDESK_SECRET));
	$answer = wp_remote_post(NIGHTDESK_HOOK, ['body' => $body, 'headers' => [
		'Content-Type' => 'application/json',
		'webhook-id' => $id,
		'webhook-timestamp' => $time,
		'webhook-signature' => 'v1,' . base64_encode(hash_hmac('sha256', "$id.$time.$body", $key, true)),
	]]);
	if (wp_remote_retrieve_response_code($answer) !== 200) {
		error_log("nightdesk did not take the review of post $post");
		wp_schedule_single_event($time + 5 * MINUTE_IN_SECONDS, 'nightdesk_review', [$post, $id, $body]);
	}
}, 10, 3);

// The lock lasts as long as the request. On 503 the desk tries again, and then finds the draft.
add_filter('rest_pre_insert_post', function ($post, $request) {
	global $wpdb;
	if (!$request->get_header('Nightdesk-Draft') || isset($post->ID)) {
		return $post;
	}
	$alone = $wpdb->get_var("SELECT GET_LOCK('nightdesk-draft', 0)");
	$drafts = get_posts(['post_name__in' => [$request['slug']], 'post_status' => 'draft', 'author' => get_current_user_id()]);
	return $alone && !$drafts ? $post : new WP_Error('busy', 'An earlier request came first.', ['status' => 503]);
}, 10, 2);
