local n = tonumber(arg[1])
local last = {{0, 1}, {0, 1}, {0, 1}, {0, 1}}
for i = 0, n - 1 do
  local x = last[i % 4 + 1][2]
  last[(i + 1) % 4 + 1] = {x, x + i}
end
print(last[n % 4 + 1][2])
