// Uses the given seconds of CPU time in code that is mostly inlined templates.
#include <algorithm>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

struct Node;
using Tree = std::unique_ptr<Node>;
template <class Operation> struct Binary {
	Tree left, right;
};
struct Node {
	std::variant<double, Binary<std::plus<>>, Binary<std::multiplies<>>> value;
};

static Tree grow(int depth, std::mt19937 &random)
{
	if (!depth)
		return std::make_unique<Node>(Node{random() % 100 / 99.0});
	Tree left = grow(depth - 1, random), right = grow(depth - 1, random);
	if (random() % 2)
		return std::make_unique<Node>(
			Node{Binary<std::plus<>>{std::move(left), std::move(right)}});
	return std::make_unique<Node>(
		Node{Binary<std::multiplies<>>{std::move(left), std::move(right)}});
}

struct Evaluate {
	double operator()(double number) const
	{
		return number;
	}
	template <class Operation> double operator()(const Binary<Operation> &node) const
	{
		return Operation{}(std::visit(*this, node.left->value),
				   std::visit(*this, node.right->value));
	}
};

template <class Map> static size_t count_words(const std::vector<std::string> &words)
{
	Map counts;
	for (const auto &word : words)
		counts[word]++;
	return std::accumulate(counts.begin(), counts.end(), size_t{},
			       [](size_t sum, const auto &item) { return sum + item.second; });
}

static double one_round(std::mt19937 &random, const std::regex &pattern)
{
	std::vector<std::string> words(4000);
	std::ranges::generate(words, [&] {
		std::ostringstream word;
		word << "item" << random() % 1500 << '-' << char('a' + random() % 26);
		return word.str();
	});
	std::vector<std::pair<double, unsigned>> pairs(20000);
	std::ranges::generate(pairs, [&] { return std::pair{random() / 3.0, unsigned(random())}; });
	std::ranges::sort(pairs);
	auto matches = std::ranges::count_if(
		words, [&](const auto &word) { return std::regex_match(word, pattern); });
	return pairs[0].first + matches + count_words<std::map<std::string, int>>(words) +
	       count_words<std::unordered_map<std::string, int>>(words) +
	       std::visit(Evaluate{}, grow(12, random)->value);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? std::stod(argv[1]) : 5, sum = 0;
	std::mt19937 random(1);
	std::regex pattern("[a-z]+(\\d*[05])-[a-m]");
	while (std::clock() < seconds * CLOCKS_PER_SEC)
		sum += one_round(random, pattern);
	return sum == 0;
}
