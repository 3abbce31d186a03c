"""The counts that the monitor keeps."""

import unittest

from horizon_pod.events import Answered
from horizon_pod.metrics import Metrics
from horizon_pod.traffic import WINDOW_SECONDS, Traffic


class Counts(unittest.TestCase):
    def test_buckets_come_newest_first_and_go_when_they_are_old(self):
        traffic = Traffic("a")
        for time, error in [(1000, None), (1004, "HTTP 502"), (1011, None)]:
            traffic.add(time, error)
        self.assertEqual(traffic.buckets(1012), [(1010, 1, 0), (1000, 2, 1)])
        self.assertEqual(traffic.buckets(1001 + WINDOW_SECONDS), [(1010, 1, 0)])
        self.assertEqual(traffic.last_error, "HTTP 502")

    def test_only_a_5xx_or_a_red_message_is_an_error(self):
        for status, failed_api, error in [
            (404, None, None),
            (503, None, "HTTP 503"),
            (200, "nova", "a red message about nova"),
        ]:
            self.assertEqual(Answered(status, 0, True, failed_api).error(), error)

    def test_the_histogram_is_cumulative(self):
        metrics = Metrics()
        for seconds in (0.25, 100):
            metrics.add(Answered(200, seconds, True))
        for end in ['{le="0.1"} 0', '{le="0.25"} 1', '{le="60"} 1', "_sum 100.25", "_count 2"]:
            self.assertIn(end + "\n", metrics.text())
