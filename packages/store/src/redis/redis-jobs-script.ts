/**
 * `JobStore` on Redis. The arguments are the key prefix, a list of operations as JSON, and then any
 * bytes, to which the JSON refers by position. lmdb-job-lists.ts has the same logic.
 *
 * | key | holds |
 * |---|---|
 * | `entry:<id>` | a hash of the entry's fields and its value |
 * | `<status>:<queue>` | the ids, sorted by time |
 * | `ready:<queue>` | the queued ids that can be taken: of a lane, only its front |
 * | `lane:<queue>/<lane>` | a lane's queued ids |
 * | `fronts:<queue>` | for each lane, the id that is ready or running |
 * | `alias:<alias>`, `queues` | an id; the names of the queues |
 */
export const JOBS_SCRIPT = `
local prefix, call = ARGV[1], redis.call
-- The parameters of the operation that is running, and the position before its first bytes.
local given, base
local STATUSES = { 'queued', 'running', 'succeeded', 'failed', 'cancelled' }

-- Redis holds only a script's first write to maxmemory. After this one, the script decides.
local wasFull
local function isFull()
  if wasFull ~= nil then return wasFull end
  local reply = redis.pcall('SET', prefix .. 'none', '', 'XX')
  local problem = type(reply) == 'table' and reply.err
  if problem and not string.find(problem, 'OOM') then error(problem, 0) end
  if problem then call('DEL', prefix .. 'none') end
  wasFull = problem and true or false
  return wasFull
end

local function bytesAt(position)
  return ARGV[base + position]
end

local function isFinished(entry)
  return entry.status ~= 'queued' and entry.status ~= 'running'
end

local function listOf(kind, entry)
  return prefix .. kind .. ':' .. entry.queue .. (kind == 'lane' and '/' .. entry.lane or '')
end

local function read(id)
  local fields = call('HMGET', prefix .. 'entry:' .. id, 'queue', 'lane', 'alias', 'status', 'stamp')
  return fields[1] and
    { id = id, queue = fields[1], lane = fields[2], alias = fields[3], status = fields[4], stamp = fields[5] }
end

local function row(id, ...)
  local key = prefix .. 'entry:' .. id
  return call('HMGET', key, 'id', 'queue', 'lane', 'alias', 'status', 'time', 'stamp', 'record', ...)
end

-- Listeners act only after the whole script, so once is enough. A user who may not publish loses
-- only speed.
local announced = {}
local function announce(topic)
  if not announced[topic] then redis.pcall('PUBLISH', prefix .. topic, '') end
  announced[topic] = true
end

local function makeReady(entry, id, time)
  local ready = listOf('ready', entry)
  call('ZADD', ready, time, id)
  if not announced[entry.queue] and call('ZRANK', ready, id) == 0 then announce(entry.queue) end
end

local function advanceLane(entry)
  local fronts = listOf('fronts', entry)
  local front = call('HGET', fronts, entry.lane)
  if front and read(front).status == 'running' then return end
  local first = call('ZRANGE', listOf('lane', entry), 0, 0, 'WITHSCORES')
  if not first[1] or first[1] == front then return end
  if front then call('ZREM', listOf('ready', entry), front) end
  call('HSET', fronts, entry.lane, first[1])
  -- A lane that has had its turn goes behind those that are already due.
  local hadTurn = first[1] ~= entry.id and tonumber(first[2]) < given.now
  makeReady(entry, first[1], hadTurn and given.now or first[2])
end

local function leave(entry)
  call('ZREM', listOf(entry.status, entry), entry.id)
  if entry.status == 'queued' then call('ZREM', listOf('ready', entry), entry.id) end
  if entry.lane == '' then return end
  call('ZREM', listOf('lane', entry), entry.id)
  if call('HGET', listOf('fronts', entry), entry.lane) == entry.id then
    call('HDEL', listOf('fronts', entry), entry.lane)
  end
end

-- Any further arguments are fields of the entry to set.
local function enter(entry, ...)
  call('HSET', prefix .. 'entry:' .. entry.id, 'status', entry.status, 'time', entry.time, 'stamp', entry.stamp, ...)
  call('ZADD', listOf(entry.status, entry), entry.time, entry.id)
  if isFinished(entry) then announce(entry.id)
  elseif entry.lane == '' then
    if entry.status == 'queued' then makeReady(entry, entry.id, entry.time) end
  elseif entry.status == 'queued' then call('ZADD', listOf('lane', entry), entry.time, entry.id)
  else call('HSET', listOf('fronts', entry), entry.lane, entry.id) end
end

local function apply(move, stored)
  local entry, key = move.entry, prefix .. 'entry:' .. move.entry.id
  local fields = { 'record', bytesAt(entry.record) }
  if stored then leave(stored)
  else
    fields = { 'id', entry.id, 'queue', entry.queue, 'lane', entry.lane, 'alias', entry.alias, unpack(fields) }
    if entry.alias ~= '' then call('SET', prefix .. 'alias:' .. entry.alias, entry.id) end
    call('SADD', prefix .. 'queues', entry.queue)
  end
  if move.remove then
    call('DEL', key, prefix .. 'alias:' .. entry.alias)
    announce(entry.id)
  elseif move.value then enter(entry, 'value', bytesAt(move.value), unpack(fields))
  else enter(entry, unpack(fields)) end
  if entry.lane ~= '' then advanceLane(entry) end
end

local function refusalOf(move, stored, added, full)
  local entry = move.entry
  if move.from == 'unfinished' then return nil end
  if move.from ~= 'nothing' then
    return not (stored and stored.stamp == move.from.stamp) and 'stale' or nil
  end
  if stored or (entry.alias ~= '' and call('GET', prefix .. 'alias:' .. entry.alias)) then return 'taken' end
  if full then return 'OOM' end
  added[entry.queue] = (added[entry.queue] or call('ZCARD', listOf('queued', entry))) + 1
  return added[entry.queue] > (move.maxQueued or math.huge) and 'full' or nil
end

local operations = {}

function operations.move()
  local full, unlock, stored, added = isFull(), given.unlock, {}, {}
  if unlock then
    if call('GET', unlock.lockKey) ~= unlock.token then return 'stale' end
    call('DEL', unlock.lockKey)
    if full and unlock.value and #bytesAt(unlock.value) > #(call('GET', unlock.valueKey) or '') then
      return 'OOM'
    end
  end
  for at, move in ipairs(given.moves) do
    stored[at] = read(move.entry.id)
    local refusal = refusalOf(move, stored[at], added, full)
    if refusal then return refusal end
  end
  for at, move in ipairs(given.moves) do
    if move.from ~= 'unfinished' or (stored[at] and not isFinished(stored[at])) then
      apply(move, stored[at])
    end
  end
  if unlock and unlock.value then call('SET', unlock.valueKey, bytesAt(unlock.value))
  elseif unlock and unlock.changes then call('DEL', unlock.valueKey) end
  return 'done'
end

function operations.take()
  local ready, rows, bytes = listOf('ready', given), {}, 0
  local ids = call('ZRANGEBYSCORE', ready, '-inf', given.now, 'LIMIT', 0, given.count)
  local now = string.format('%.17g', given.now)
  if #ids > 0 then isFull() end
  for at, id in ipairs(ids) do
    if bytes > given.maxBytes then break end
    local fields = row(id, 'value')
    local entry = { id = id, queue = fields[2], lane = fields[3], status = fields[5] }
    leave(entry)
    entry.status, entry.time, entry.stamp = 'running', now, given.stamp
    enter(entry)
    fields[5], fields[6], fields[7] = entry.status, entry.time, entry.stamp
    rows[at] = fields
    bytes = bytes + #(fields[9] or '')
  end
  return { rows, call('ZRANGE', ready, 0, 0, 'WITHSCORES')[2] or false }
end

function operations.find()
  local id = call('GET', prefix .. 'alias:' .. given.name) or given.name
  return given.withValue and row(id, 'value') or row(id)
end

function operations.list()
  local rows, list = {}, listOf(given.status, given)
  -- By rank, since a range by score walks past its whole offset.
  local last = math.min(given.offset + given.limit, call('ZCOUNT', list, '-inf', given['until'] or '+inf'))
  if last <= given.offset then return rows end
  for at, id in ipairs(call('ZRANGE', list, given.offset, last - 1)) do rows[at] = row(id) end
  return rows
end

function operations.count()
  local rows = {}
  for _, queue in ipairs(call('SMEMBERS', prefix .. 'queues')) do
    local counts, total, expired = { queue }, 0, 0
    for at, status in ipairs(STATUSES) do
      local list = prefix .. status .. ':' .. queue
      counts[at + 1] = call('ZCARD', list)
      total = total + counts[at + 1]
      if at > 2 then expired = expired + call('ZCOUNT', list, '-inf', given.now) end
    end
    counts[7], counts[8] = call('ZCOUNT', prefix .. 'queued:' .. queue, '-inf', given.now), expired
    if total > 0 then rows[#rows + 1] = counts else call('SREM', prefix .. 'queues', queue) end
  end
  return rows
end

local outcomes = {}
for at, step in ipairs(cjson.decode(ARGV[2])) do
  base, given = step[1], step[2]
  local ok, reply = pcall(operations[given.operation])
  outcomes[at] = ok and { reply } or { false, type(reply) == 'table' and reply.err or reply }
end
return outcomes
`;
