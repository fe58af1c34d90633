-- Replays the files request-1, request-2, ... in turn.
-- There is no response() hook: it would make wrk copy every body. wrk itself counts statuses above 399.
requests = {}
while true do
  local file = io.open("request-" .. (#requests + 1), "rb")
  if not file then break end
  table.insert(requests, file:read("*a"))
  file:close()
end

local turn = 0
function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("\n%d %d %d %d %d %d", summary.requests, summary.duration, summary.bytes,
    latency:percentile(99), errors.status, errors.connect + errors.write + errors.timeout))
end
