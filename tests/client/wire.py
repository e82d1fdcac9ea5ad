import httpx


class Wire(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """The way to a real server. It notes each request, and lets `faults` befall the next ones.

    A fault is a response, which a proxy gives in the server's place, or an error. A `ReadError`
    comes after the server has done the work.
    """

    def __init__(self):
        self.requests, self.faults = [], []
        self._sync, self._async = (
            httpx.HTTPTransport(verify=False),
            httpx.AsyncHTTPTransport(verify=False),
        )

    def handle_request(self, request):
        if (fault := self._fault(request)) is None:
            return self._sync.handle_request(request)
        if isinstance(fault, httpx.ReadError):
            self._sync.handle_request(request).read()
        if isinstance(fault, Exception):
            raise fault
        return fault

    async def handle_async_request(self, request):
        if self.faults:
            return self.handle_request(request)
        self.requests.append(request)
        return await self._async.handle_async_request(request)

    def _fault(self, request):
        self.requests.append(request)
        return self.faults.pop(0) if self.faults else None

    def close(self):
        self._sync.close()

    async def aclose(self):
        self.close()
        await self._async.aclose()
