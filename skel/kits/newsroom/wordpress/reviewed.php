<?php
/*
 * Plugin Name: Tell nightdesk of a review
 * Description: When an editor saves a post as Pending, sends a signed webhook (Standard Webhooks).
 *
 * Copy it to wp-content/mu-plugins/, and define NIGHTDESK_HOOK and NIGHTDESK_SECRET in
 * wp-config.php.
 */
add_action('transition_post_status', function ($new, $old, $post) {
	if ($new !== 'pending' || $old === 'pending' || !current_user_can('edit_others_posts')) {
		return;
	}
	$body = wp_json_encode(['post' => $post->ID, 'editor' => wp_get_current_user()->display_name]);
	$id = wp_generate_uuid4();
	$time = time();
	$key = base64_decode(preg_replace('/^whsec_/', '', NIGHTDESK_SECRET));
	$answer = wp_remote_post(NIGHTDESK_HOOK, ['body' => $body, 'headers' => [
		'Content-Type' => 'application/json',
		'webhook-id' => $id,
		'webhook-timestamp' => $time,
		'webhook-signature' => 'v1,' . base64_encode(hash_hmac('sha256', "$id.$time.$body", $key, true)),
	]]);
	if (wp_remote_retrieve_response_code($answer) !== 200) {
		error_log("nightdesk did not take the review of post {$post->ID}");
	}
}, 10, 3);
