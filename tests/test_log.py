import mxjax as mx


def test_a_logger_is_set_up_once(tmp_path):
    for _ in range(2):
        logger = mx.log.get_logger("set_up_once", tmp_path / "log", level=mx.log.INFO)
    logger.info("hello")
    logger.handlers.pop().close()
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert line.startswith("I") and line.endswith("] hello")
