from datetime import date, timedelta

from review.helpers import list_row_labels, read_export

from leadline.review.landings.models.reviews import Silence


def test_silence_vessel_hides_flags_until_lifted_or_expired(clients):
    client, yesterday = clients["investigator"], date.today() - timedelta(1)
    ranking = read_export(client, "vessels")
    vessel, flag_count = ranking["vessel", "flags"].row(0)
    assert flag_count == ranking["flags"].max() > 1

    def count_queued(status="open"):
        return len(list_row_labels(client, f"/?vessel={vessel}&status={status}"))

    client.post(f"/vessels/{vessel}/silence", {"until": yesterday})
    assert count_queued() == flag_count
    client.post(f"/vessels/{vessel}/silence", {"until": date.today(), "note": "Unit on order"})
    assert (count_queued(), count_queued("silenced")) == (0, flag_count)
    assert "Unit on order" in client.get(f"/vessels/{vessel}").text
    client.post(f"/vessels/{vessel}/silence", {"lift": ""})
    assert count_queued() == flag_count
    Silence.objects.create(vessel=vessel, until=yesterday)
    assert count_queued() == flag_count
