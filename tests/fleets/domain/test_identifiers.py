from fleets.fuzzing import TEXTS, fuzz_settings
from hypothesis import given

from leadline.fleets.domain.identifiers import (
    build_call_sign_key,
    build_imo_key,
    build_mmsi_key,
    build_name_key,
    encode_mmsis,
)
from leadline.fleets.domain.normalisation import map_distinct


@fuzz_settings
@given(TEXTS)
def test_build_keys_arbitrary_text_gives_null_or_valid_key(texts):
    for build_key, pattern in {
        build_imo_key: "^[1-9][0-9]{6}$",
        build_call_sign_key: "^[A-Z0-9]{3,8}$",
        build_name_key: r"^\S+$",
    }.items():
        assert map_distinct(texts, build_key).str.contains(pattern).all()
    assert (map_distinct(texts, build_mmsi_key) == texts).all()
    numbers = encode_mmsis(texts)
    assert (numbers >= 0).all() and numbers.null_count() == texts.null_count()
    assert numbers.to_list() == [encode_mmsis(texts[i : i + 1])[0] for i in range(len(texts))]
