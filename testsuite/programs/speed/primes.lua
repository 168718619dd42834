local n, count = tonumber(arg[1]), 0
for x = 2, n - 1 do
  local d = 2
  while d * d <= x and x % d ~= 0 do d = d + 1 end
  if d * d > x then count = count + 1 end
end
print(count)
