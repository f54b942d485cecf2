import pytest

from leadline.review.landings.ticket_facts import TicketFacts

FACTS = {
    **{"date": "2024-05-01", "vessel": "A1", "port": "NEW", "dealer": "7", "revenue": 900.0},
    **{"catch": {"sabl": 900.0, "blck": 100.0}, "finding": "no_vms", "is_set_aside": False},
}


@pytest.mark.parametrize(
    ("revision", "is_material", "description"),
    [
        ({"dealer": "8"}, False, "dealer from 7 to 8"),
        ({"revenue": None}, False, "revenue from 900.00 to missing"),
        ({"catch": {"sabl": 950, "blck": 100}}, False, "sablefish from 900.0 kg to 950.0 kg"),
        ({"catch": {"sabl": 951, "blck": 100}}, True, "total weight from 1,000.0 kg to 1,051.0 kg"),
        ({"catch": {"sabl": 900, "lcod": 100}}, True, "blck from 100.0 kg to 0.0 kg; lcod from 0.0 kg to 100.0 kg"),
        ({"date": "2024-05-02"}, True, "date from 2024-05-01 to 2024-05-02"),
        ({"vessel": "B2"}, True, "vessel from A1 to B2"),
        ({"port": None}, True, "port from NEW to none"),
        ({"finding": "no_permit"}, True, "finding from No VMS to No permit"),
        ({"is_set_aside": True}, True, "ticket from scored to set aside"),
    ],
)
def test_ticket_facts_each_revision_is_classified_and_described(revision, is_material, description):
    earlier, revised = TicketFacts(**FACTS), TicketFacts(**FACTS | revision)
    assert revised.differs_materially(earlier) == is_material
    assert description in revised.describe_changes(earlier, {"sabl": "sablefish"})
