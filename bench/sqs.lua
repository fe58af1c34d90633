-- Sends, receives and deletes in turn. The third request is a template whose HANDLE is one that a receive gave.
dofile((debug.getinfo(1, "S").source:sub(2):gsub("sqs.lua$", "replay.lua")))
local head, template = requests[3]:match("^(.*Content%-Length: )%d+\r\n\r\n(.*)$")
local before, after = template:match("^(.*)HANDLE(.*)$")
local handles, sends_next = {}, false

function request()
  if #handles > 0 then
    local body = before .. table.remove(handles) .. after
    return head .. #body .. "\r\n\r\n" .. body
  end
  sends_next = not sends_next
  return requests[sends_next and 1 or 2]
end

function response(_, _, body)
  handles[#handles + 1] = body:match('"ReceiptHandle": ?"([^"]*)"')
end
