-- Posts one body again and again, and counts every reply that is not the expected one.
-- Arguments: the body's file, its type, the expected reply's file, a number of actor keys,
-- and, where the reply is a number, a tolerance.
local threads = {}

local function read(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.body = read(args[1])
  wrk.headers["Content-Type"] = args[2]
  expected = read(args[3])
  tolerance = tonumber(args[5])
  wrong = 0

  local keyed, turn = {}, 0
  for key = 1, tonumber(args[4]) do
    wrk.headers["x-troupe-key"] = "key-" .. key
    keyed[key] = wrk.format()
  end
  if #keyed == 0 then keyed[1] = wrk.format() end
  next_request = function()
    turn = turn % #keyed + 1
    return keyed[turn]
  end
end

function request()
  return next_request()
end

function response(status, _, body)
  local right = body == expected
  if tolerance and tonumber(body) then right = math.abs(body - expected) <= tolerance end
  if status ~= 200 or not right then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do failed = failed + thread:get("wrong") end
  io.write(string.format('{"requests":%d,"seconds":%f,"failed":%d,"p50Ms":%f}\n',
    summary.requests, summary.duration / 1e6, failed, latency:percentile(50) / 1000))
end
