"""How guessed answers are explained, counted and left out."""

import unittest

from rig import build_id_of, profile_pb, profile_rpc
from shop import CommandTest, address_of, member_weights


class GuessesTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = self.compile("guess.c", "guess")
        self.profile = self.write_rows(self.program, price=25, stock=75)
        self.call("prefetch", self.program)

    def test_explain_names_the_observation(self) -> None:
        [row] = self.rows("explain", self.program, "price")
        self.assertEqual((row["member"], row["evidence"], row["rule"]),
                         ("price", "guessed", "parameter"))
        seen = row["steps"][0]
        self.assertEqual(seen["text"], "in fill, the same parameter points to struct item")
        self.assertRegex(seen["instruction"], f"call {address_of(self.program, 'price'):#x}")

    def test_a_report_says_how_much_is_guessed_and_can_leave_it_out(self) -> None:
        for form in ("text", "html"):
            self.assertIn("25.0% of the weight has a type that is guessed",
                          self.call("report", self.profile, "--format", form))
        self.assertEqual(self.report(self.profile)["events"][0]["guessed"], 25)
        [event] = self.report(self.profile, "--no-guesses")["events"]
        self.assertEqual(member_weights(event), {"struct item.stock": 75})
        self.assertEqual([(row["status"], row["weight"]) for row in event["untyped"]],
                         [("guess_left_out", 25)])

    def test_aggregate_does_the_same(self) -> None:
        aggregate = profile_rpc.ProfileServiceStub(self.start().channel).Aggregate
        request = profile_pb.AggregateRequest(wait_ms=60_000, groups=[{"addresses": {
            "build_id": build_id_of(self.program),
            "addresses": [address_of(self.program, "price")]}}])
        self.assertEqual(aggregate(request).total.guessed, 1)
        request.leave_out_guesses = True
        reply = aggregate(request)
        self.assertEqual((len(reply.types), reply.untyped[0].totals.weight), (0, 1))


if __name__ == "__main__":
    unittest.main()
