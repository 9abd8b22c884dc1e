"""promtool judges the metrics and the example alert rules. Needs tests/peers/install-web."""

import re
import subprocess

import yaml
from harness import SOURCE

from web import Site

PROMTOOL = SOURCE / "build/peers/web/bin/promtool"
RULES = SOURCE / "skel/monitoring/alerts.yml"


def promtool(*args, stdin=None):
    done = subprocess.run([PROMTOOL, *args], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_metrics_are_well_formed_and_have_all_that_the_rules_name(desk):
    site = Site(desk, github={})
    desk.start()
    text = site.get("/metrics").text
    promtool("check", "metrics", stdin=text)
    promtool("check", "rules", RULES)
    served = set(re.findall(r"^nightdesk_\w+", text, re.M))
    assert set(re.findall(r"nightdesk_\w+", RULES.read_text())) <= served


def test_rules_are_quiet_on_a_sound_desk_and_fire_on_a_dead_event(desk, tmp_path):
    site = Site(desk, github={})
    desk.start()

    def case(expected):
        series = [
            {"series": f"nightdesk_{name}", "values": f"{value}+0x60"}
            for name, value in site.metrics().items()
        ]
        samples = [{"labels": "{}", "value": 1, **sample} for sample in expected]
        check = {"expr": "count by (alertname) (ALERTS)", "eval_time": "1h", "exp_samples": samples}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    sound = case([])
    desk.write("spool/inbox/dead/lost.md", "Lost.")
    troubled = case([{"labels": '{alertname="NightdeskDeadLetters"}'}])
    suite = tmp_path / "suite.yml"
    suite.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [sound, troubled]}))
    promtool("test", "rules", suite)
