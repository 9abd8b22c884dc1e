"""A machine whose clock has never been set."""


def test_run_once_ends_when_the_clock_reads_1970(desk, model):
    desk.travel("1970-01-01T00:00:05Z")
    model.say("Hello.")
    desk.drop("Hello?")
    desk.run()
    assert len(model.requests) == 1
