"""Prints Storm's seconds for a PRISM model in sound mode, and the greatest initial value.

Arguments: the model, its constants and a property. It is a process of its own for its peak memory.
"""

import sys
import time

import stormpy

path, constants, query = sys.argv[1:]
start = time.process_time()
program = stormpy.parse_prism_program(path, prism_compatibility=True)
program = stormpy.instantiate_constants(program, constants)[0]
properties = stormpy.parse_properties(query, program)
model = stormpy.build_model(program, properties)
result = stormpy.model_checking(model, properties[0], environment=stormpy.environments.sound())
print(time.process_time() - start, max(result.get_value(state) for state in model.initial_states))
