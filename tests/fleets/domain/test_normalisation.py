from fleets.fuzzing import TEXTS, fuzz_settings
from hypothesis import given

from leadline.fleets.domain.countries import to_country_codes
from leadline.fleets.domain.gears import to_gear_classes


@fuzz_settings
@given(TEXTS)
def test_standardise_arbitrary_text_is_idempotent(texts):
    for standardise in (to_country_codes, to_gear_classes):
        standardised = standardise(texts)
        assert standardise(standardised).equals(standardised)
