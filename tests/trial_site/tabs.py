"""A staff page in a tab. It sends its forms as a browser would, however old it has become."""

import html

from benchmarks.page_forms import PageForms


class Tab:
    def __init__(self, client, path, response=None):
        self.client, self.path = client, path
        self.response = response or client.get(path)
        self.text = html.unescape(self.response.text)

    def press(self, words, nth=0, **typed):
        """The tab that follows from that button. This one stays as it is."""
        action, fields = PageForms(self.path, self.response.text).sent_by(words, nth, **typed)
        response = self.client.post(action, fields, follow=True)
        path = response.redirect_chain[-1][0] if response.redirect_chain else action
        return Tab(self.client, path, response)
