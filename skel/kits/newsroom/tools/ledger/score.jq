# score = 100 * novelty * freshness
#
# Novelty is 1 less the largest share of keywords that a story has in common with one of our
# posts, or 0 if a post cites it. Freshness halves every two days from the event, or else
# from its report.

def seconds:
  (capture("^(?<day>\\d{4}-\\d\\d-\\d\\d)([T ](?<clock>\\d\\d:\\d\\d)[:.\\d]* ?(Z|(?<sign>[+-])(?<h>\\d\\d):?(?<m>\\d\\d)))?$")
    // error("\(.): write a date, or a time with its zone, like 2027-03-01T09:00:00+08:00"))
  | ("\(.day)T\(.clock // "00:00"):00Z" | fromdate)
    - (if .sign then (.h | tonumber) * 3600 + (.m | tonumber) * 60 else 0 end)
      * (if .sign == "-" then -1 else 1 end);

def words: [.keywords[] | ascii_downcase] | unique;

def likeness($post):
  if .url | IN($post.sources[]) then 1
  else words as $ours | ($post | words) as $theirs
    | ($ours - ($ours - $theirs) | length) / ($ours + $theirs | unique | length)
  end;

.stories | unique_by(.url) | map(
  (.published_time | seconds) as $published
  | (.event_time | if ascii_downcase == "unknown" then null else seconds end) as $event
  | ([$covered[] as $post | {title: $post.title, likeness: likeness($post)}]
      | map(select(.likeness > 0)) | max_by(.likeness)) as $nearest
  | pow(0.5; ([now - ($event // $published), 0] | max) / (2 * 86400)) as $freshness
  | . + {
      event_time: ($event | if . then todate else null end),
      published_time: ($published | todate),
      seen_time: (now | todate),
      score: (100 * (1 - ($nearest.likeness // 0)) * $freshness | round),
      nearest: $nearest.title
    })
| sort_by(-.score)[]
