"""Correct programs that look wrong."""
import pytest

from support.harness import LEVEL_ZERO, OPENCL, audit, build, level_zero_env, line_of


@pytest.mark.parametrize("options", [[], ["--quarantine=2"]])
@pytest.mark.parametrize("use", [
    "borrowed", "callback_argument", "release_in_callback", "scalar_like_a_handle",
    "free_in_callback", "retain_in_link_callback", "unseen_create", "steady_window"])
def test_correct_but_odd_use_is_clean(use, options):
    audit(build("programs/correct_but_odd.c", "-O2", OPENCL), use, options=options).assert_clean()


def test_unknown_constructor_is_named_and_not_accused():
    result = audit(build("programs/unknown_constructor.c", LEVEL_ZERO), env=level_zero_env())
    result.assert_clean()
    assert "zexTestEventCreate" in result.stderr


def test_doubted_use_counts_once_the_driver_rejects_it():
    source = "programs/unknown_constructor.c"
    result = audit(build(source, LEVEL_ZERO), "misuse", env=level_zero_env())
    assert result.brief() == [("use-after-release", 1, "ze_event", line_of(source))]


def test_release_that_began_before_exit_counts():
    audit(build("programs/release_during_exit.c", "-rdynamic", OPENCL)).assert_clean()
